package spec

import "github.com/joiner/joiner/problem"

// Machine is one host with all its settings merged.
type Machine struct {
	// Name is how reports call the machine: its host, and its port if one was
	// written in the address or the host's own entry.
	Name string
	Host string
	SSH  SSH
	Node Node
}

// Pool returns the settings of a node in the named pool, or in none for "".
func (cfg *Config) Pool(name string) (Node, error) {
	pool, ok := cfg.Pools[name]
	if !ok && name != "" {
		return Node{}, problem.Invalid("", "there is no pool %q", name).Try("%s", cfg.suggestPool(name))
	}
	return cfg.Node.Overlay(pool), nil
}

// Machines returns the hosts that args name, or all hosts of the config for no
// args. If the config lists hosts, args pick from them; otherwise each takes
// the config's node and ssh settings.
func (cfg *Config) Machines(args []string) ([]Machine, error) {
	var listed []Machine
	byHost := map[string][]int{}
	for _, h := range cfg.Hosts {
		node, err := cfg.Pool(h.Pool)
		if err != nil {
			return nil, err
		}
		machines, err := expandHost(h.Host, h.SSH, MaxHosts-len(listed))
		if err != nil {
			return nil, problem.InvalidAt("hosts", err)
		}
		node = node.Overlay(h.Node)
		for _, m := range machines {
			m.SSH, m.Node = cfg.SSH.Overlay(m.SSH), node
			byHost[m.Host] = append(byHost[m.Host], len(listed))
			listed = append(listed, m)
		}
	}
	if len(args) == 0 {
		return listed, nil
	}

	var picked []Machine
	var errs []error
	seen := map[string]bool{}
	for _, arg := range args {
		machines, err := expandHost(arg, SSH{}, MaxHosts-len(picked))
		if err != nil {
			errs = append(errs, problem.InvalidAt("", err))
		}
		for _, m := range machines {
			base := Machine{Name: m.Name, Host: m.Host, SSH: cfg.SSH, Node: cfg.Node}
			if len(listed) > 0 {
				if base, err = pick(listed, byHost[m.Host], m); err != nil {
					errs = append(errs, err)
					break
				}
			}
			if base.SSH = base.SSH.Overlay(m.SSH); !seen[base.Name] {
				picked = append(picked, base)
			}
			seen[base.Name] = true
		}
	}
	return picked, problem.Join(errs...)
}

// pick chooses among the listed machines that have m's host.
func pick(listed []Machine, candidates []int, m Machine) (Machine, error) {
	for _, i := range candidates {
		onlyOne := len(candidates) == 1 && (m.SSH.Port == 0 || listed[i].SSH.Port == 0)
		if onlyOne || listed[i].Name == m.Name || m.SSH.Port != 0 && listed[i].SSH.Port == m.SSH.Port {
			return listed[i], nil
		}
	}
	return Machine{}, problem.Invalid("", "%s is not among the file's hosts", m.Name).Try("write it as the file does, port included, or add it there")
}

func (cfg *Config) checkHosts(c *checker) {
	listed := map[string]bool{}
	total := 0
	for i := range cfg.Hosts {
		h, at := &cfg.Hosts[i], index("hosts", i)
		h.check(c, at)
		h.SSH.check(c, at+".ssh")
		if _, ok := cfg.Pools[h.Pool]; !ok && h.Pool != "" {
			if f := c.add(at+".pool", "there is no pool %q", h.Pool); len(c.found) <= maxSuggestions {
				f.Try("%s", cfg.suggestPool(h.Pool))
			}
		}
		if h.Host == "" {
			c.add(at, "the entry names no host").Try("begin it with - host: NAME, and put its settings below that")
		}
		machines, err := expandHost(h.Host, h.SSH, MaxHosts-total)
		if err != nil {
			c.addError(at, err)
			if total == MaxHosts {
				return
			}
		}
		total += len(machines)
		if len(machines) > 1 && h.Name != "" {
			c.add(at+".node_name", "%d hosts would share this name", len(machines)).Try("remove it, or list the hosts one by one")
		}
		for _, m := range machines {
			if listed[m.Name] {
				c.add(at, "%s is listed twice", m.Name).Try("keep one entry")
			}
			listed[m.Name] = true
		}
	}
}
