package spec

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/joiner/joiner/problem"
)

var (
	hostRange = regexp.MustCompile(`\[(\d{1,9}):(\d{1,9})\]`)
	hostName  = regexp.MustCompile(`^\w[\w.+-]{0,252}$`)
	userName  = regexp.MustCompile(`^\w[\w.@\\-]*\$?$`)
)

// expandHost returns at most limit machines for an address that may hold
// ranges. A user or port in the address beats that of login.
func expandHost(pattern string, login SSH, limit int) ([]Machine, error) {
	if len(pattern) > 512 {
		return nil, problem.New("a host is longer than 512 characters").Try("list hosts one by one")
	}
	// All is checked before anything is expanded, so that a fault costs little.
	trimmed, count := strings.TrimSpace(pattern), 1
	ranges := hostRange.FindAllStringSubmatch(trimmed, -1)
	for _, r := range ranges {
		first, last := bounds(r)
		if last < first {
			return nil, problem.New("the range in %q runs backwards", pattern).Try("put the lower number first")
		}
		if last-first+1 > limit/count {
			return nil, problem.New("%q makes more than %d hosts in all", pattern, MaxHosts).Try("check the range")
		}
		count *= last - first + 1
	}
	if limit < 1 {
		return nil, problem.New("more than %d hosts", MaxHosts).Try("split them over several runs")
	}
	between := hostRange.Split(trimmed, -1)
	machine := func(n int) (Machine, error) {
		address := between[len(ranges)]
		for i, r := range slices.Backward(ranges) {
			first, last := bounds(r)
			address = fmt.Sprintf("%s%0*d%s", between[i], len(r[1]), first+n%(last-first+1), address)
			n /= last - first + 1
		}
		if m, ok := parseAddress(address, login); ok {
			return m, nil
		}
		return Machine{}, problem.New("%q is not a host", pattern).Try("write [user@]host[:port], or a range such as gpu[01:16].dc1")
	}
	final, err := machine(count - 1)
	if err != nil {
		return nil, err
	}
	var machines []Machine
	for n := range count - 1 {
		m, err := machine(n)
		if err != nil {
			return nil, err
		}
		machines = append(machines, m)
	}
	return append(machines, final), nil
}

// bounds returns the numbers in a match of hostRange.
func bounds(match []string) (first, last int) {
	first, _ = strconv.Atoi(match[1])
	last, _ = strconv.Atoi(match[2])
	return first, last
}

func parseAddress(s string, login SSH) (m Machine, ok bool) {
	m.SSH = login
	if i := strings.LastIndex(s, "@"); i >= 0 {
		if m.SSH.User, s = s[:i], s[i+1:]; !userName.MatchString(m.SSH.User) {
			return m, false
		}
	}
	if host, port, err := net.SplitHostPort(s); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return m, false
		}
		s, m.SSH.Port = host, int(n)
	} else if strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]") {
		s = s[1 : len(s)-1]
	}
	m.Host, m.Name = s, s
	if m.SSH.Port != 0 {
		m.Name = net.JoinHostPort(s, strconv.Itoa(m.SSH.Port))
	}
	addr, err := netip.ParseAddr(s)
	return m, hostName.MatchString(s) || err == nil && (addr.Zone() == "" || hostName.MatchString(addr.Zone()))
}
