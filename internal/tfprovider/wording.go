package tfprovider

import (
	"slices"
	"strings"
)

// The library words its remedies for the CLI. These tables, of pairs of old and
// new, reword them; tests hold both to the library's source.
var (
	// phrases are for where names alone would read badly.
	phrases = []string{
		"--endpoint or cluster.endpoint", "the provider's endpoint",
		"--ca-file or cluster.certificate_authority", "the provider's certificate_authority",
		"--cluster-dns or cluster.dns", "the provider's cluster_dns",
		"in the file or with ", "with ",
		"--token-file, JOINER_TOKEN", "the provider's bootstrap_token",
		"an operator's token goes in bearer_token", "an operator's token goes in token",
		"or pass --accept-new-host-keys", "or add it to known_hosts",
		"use --host-only", "set the provider's destroy_without_cluster",
		"give a key with -i or a password with JOINER_SSH_PASSWORD", "give ssh.private_key_path, ssh.private_key or ssh.password",
		", or run joiner on a terminal", "",
		"run joiner on a terminal, without BatchMode", "log in with a key: Terraform cannot answer the server's questions",
		"from the same file and with --arch", "for these versions and this architecture",
		"make it with joiner detect -o json, for one host", "give the json of a joiner_hardware",
		"use certificate_authority_file", "read it with file()",
		"use token_file, or --token-file", "read it with file()",
		`give --join-command "$(cat FILE)"`, "read it with file()",
		"run the command again", "apply again",
	}
	// names are the CLI's flags and the config file's keys.
	names = []string{
		"--endpoint", "the provider's endpoint",
		"--ca-file", "the provider's certificate_authority",
		"--kubernetes-version", "the provider's kubernetes_version",
		"--cluster-dns", "the provider's cluster_dns",
		"--evict-bare-pods", "the provider's evict_bare_pods",
		"--delete-emptydir-data", "the provider's delete_emptydir_data",
		"--max-unavailable", "the provider's max_unavailable",
		"--wait registered", `wait = "registered"`,
		"with -i", "with ssh.private_key_path",
		"--adopt", "adopt = true",
		"--timeout", "the limit in the timeouts block",
		"cluster.version", "kubernetes_version",
		"cluster.dns", "cluster_dns",
		"cluster.token", "bootstrap_token",
		"cluster.endpoint", "endpoint",
		"cluster.join_command", "join_command",
		"cluster.certificate_authority", "certificate_authority",
		"ssh.sudo_password_file", "ssh.sudo_password",
	}
	rewording = strings.NewReplacer(slices.Concat(phrases, names)...)
)

func inTerraformWords(text string) string { return rewording.Replace(text) }
