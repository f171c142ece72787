package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/joiner/joiner/problem"
)

// Places names the origin of a key for errors, such as "--label" for
// "node_labels". A key with no entry takes that of its nearest parent, or else
// stands for itself.
type Places map[string]string

// checker collects the faults of one input.
type checker struct {
	file   string         // empty unless the input is a file
	dir    string         // where relative paths start
	lines  map[string]int // by key
	places Places
	found  []fault
	seen   map[string]bool // keys that have a fault
}

type fault struct {
	line int
	*problem.Error
}

// Try sets the remedy.
func (f fault) Try(format string, args ...any) { f.Remedy = fmt.Sprintf(format, args...) }

// add records a fault at a key such as "hosts[2].zone". Only a key's first
// fault is kept, since later ones follow from it.
func (c *checker) add(at, format string, args ...any) fault {
	at = strings.TrimPrefix(at, ".")
	p := problem.Invalid(at, format, args...)
	if c.seen[at] {
		return fault{Error: p}
	}
	if c.seen == nil {
		c.seen = map[string]bool{}
	}
	c.seen[at] = true
	line := nearest(c.lines, at)
	if c.file != "" {
		p.Place = strings.TrimSuffix(fmt.Sprintf("%s:%d: %s", c.file, max(line, 1), at), ": ")
	} else {
		p.Place = cmp.Or(nearest(c.places, at), at)
	}
	c.found = append(c.found, fault{line, p})
	return fault{line, p}
}

// addError records err as a fault, with its remedy if it has one.
func (c *checker) addError(at string, err error) {
	p := problem.Split(err)[0]
	c.add(at, "%s", p.Cause).Try("%s", p.Remedy)
}

// nearest returns the entry of key or of its closest parent.
func nearest[V any](m map[string]V, key string) V {
	for {
		v, ok := m[key]
		i := strings.LastIndexAny(key, ".[")
		if ok || i < 0 {
			return v
		}
		key = key[:i]
	}
}

func (c *checker) err() error {
	slices.SortStableFunc(c.found, func(a, b fault) int {
		return cmp.Or(a.line-b.line, strings.Compare(a.Place, b.Place), strings.Compare(a.Cause, b.Cause))
	})
	errs := make([]*problem.Error, len(c.found))
	for i, f := range c.found {
		errs[i] = f.Error
	}
	return problem.Join(errs...)
}

// normalize runs one check on a value that did not come from a file.
func normalize(places Places, check func(c *checker, at string)) error {
	c := &checker{places: places}
	check(c, "")
	return c.err()
}

func index(at string, i int) string { return fmt.Sprintf("%s[%d]", at, i) }

func (cfg *Config) check(c *checker) {
	cfg.Cluster.check(c, "cluster")
	cfg.Node.check(c, "node")
	cfg.SSH.check(c, "ssh")
	for name, pool := range cfg.Pools {
		pool.check(c, "pools."+name)
		cfg.Pools[name] = pool
	}
	cfg.checkHosts(c)
}
