# yaml-language-server: $schema=../joiner.schema.json
# A site that reaches the internet only through a proxy, and has its own mirrors:
#   joiner apply -f examples/proxy.yaml ubuntu@10.20.0.7
node:
  proxy:
    http: http://proxy.example.com:3128
    # The API server and the cluster's ranges are exempt already.
    no_proxy: [.example.com, 10.20.0.0/16]
  artifacts:
    # Serves a folder that joiner bundle --upstream made.
    mirror: https://mirror.example.com/joiner
  registry_mirrors:
    docker.io: [https://registry.example.com]
  sandbox_image: registry.example.com/pause:3.10
  files:
    - path: /etc/sysctl.d/90-inotify.conf
      content: |
        fs.inotify.max_user_instances = 1024
  before_join:
    - sysctl -p /etc/sysctl.d/90-inotify.conf
  after_join:
    - logger "joined as $NODE_NAME"
