variable "kubeconfig" {
  type = string
}

variable "servers" {
  type = map(object({ address = string, rack = string }))
  default = {
    gpu01 = { address = "10.20.0.11", rack = "rack-a" }
    gpu02 = { address = "10.20.0.12", rack = "rack-b" }
  }
}

provider "joiner" {
  kubeconfig      = var.kubeconfig
  max_unavailable = 1

  ssh {
    user             = "ubuntu"
    private_key_path = "~/.ssh/id_ed25519"
  }
}

resource "joiner_self_managed_node" "gpu" {
  for_each = var.servers

  node_name              = each.key
  region                 = "datacenter-1"
  zone                   = each.value.rack
  node_labels            = { pool = "gpu" }
  node_taints            = ["nvidia.com/gpu=present:NoSchedule"]
  kubelet                = { topologyManagerPolicy = "best-effort" }
  install_nvidia_drivers = true

  ssh {
    host = each.value.address
  }
}

locals {
  sample = keys(var.servers)[0]
}

# It is read once the driver is there, with the host key that the node recorded.
# A plan fails while this host is off, so it looks at one and not at all.
data "joiner_hardware" "sample" {
  ssh {
    host     = var.servers[local.sample].address
    host_key = joiner_self_managed_node.gpu[local.sample].recorded_host_key
  }
}

output "gpu_labels" {
  value = data.joiner_hardware.sample.labels
}
