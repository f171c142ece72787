package spec

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Normalize checks the node and rewrites it in canonical form.
func (n *Node) Normalize(places Places) error { return normalize(places, n.check) }

// ValidName reports whether a Node may have the name. The limit of 63 is that
// of the hostname label, which the kubelet fills with it.
func ValidName(name string) bool {
	return len(name) <= 63 && len(validation.IsDNS1123Subdomain(name)) == 0
}

var (
	interfaceName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,14}$`)
	imageName     = regexp.MustCompile(`^[a-z0-9][\w.:/@-]*$`)
	providerID    = regexp.MustCompile(`^([\w.:/@+=~-]|\{(instance_id|region|availability_zone)\})+$`)
	registryName  = regexp.MustCompile(`^(_default|[a-z0-9][a-z0-9.-]*(:\d+)?)$`)
	noProxyEntry  = regexp.MustCompile(`^[\w.:/*\[\]-]+$`)
	fullVersion   = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?$`)
	sha256Hex     = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func (n *Node) check(c *checker, at string) {
	if n.Name != "" && !ValidName(n.Name) {
		c.add(at+".node_name", "%q is not a valid node name", n.Name).
			Try("use up to 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end")
	}
	n.checkLabels(c, at)
	n.checkTaints(c, at)
	n.checkIP(c, at+".node_ip")
	n.Kubelet.check(c, at+".kubelet")
	if n.SandboxImage != "" && !imageName.MatchString(n.SandboxImage) {
		c.add(at+".sandbox_image", "%q is not an image name", n.SandboxImage).Try("write one such as registry.k8s.io/pause:3.10")
	}
	n.Artifacts.check(c, at+".artifacts")
	if !slices.Contains([]string{"", "none", "external"}, n.CloudProvider) {
		c.add(at+".cloud_provider", "the kubelet has no provider %q", n.CloudProvider).
			Try("write external if a cloud controller manager serves this machine, else none")
	}
	if n.ProviderID != "" && !providerID.MatchString(n.ProviderID) {
		c.add(at+".provider_id", "%q is not a provider ID", n.ProviderID).
			Try("write one such as hcloud://{instance_id}; {region} and {availability_zone} are filled in too")
	}
	n.Proxy.check(c, at+".proxy")
	for registry, mirrors := range n.RegistryMirrors {
		at := at + ".registry_mirrors." + registry
		if !registryName.MatchString(registry) {
			c.add(at, "%q is not a registry name", registry).Try("write a host such as docker.io, or _default")
		}
		if len(mirrors) == 0 {
			n.RegistryMirrors[registry] = nil
		}
		for i := range mirrors {
			if mirrors[i] == "" {
				c.add(index(at, i), "the entry is empty").Try("fill it in or remove it")
			}
			c.url(index(at, i), &mirrors[i], "https", "http")
		}
	}
	n.checkFiles(c, at+".files")
	if strings.Contains(strings.Join(slices.Concat(n.BeforeJoin, n.AfterJoin), ""), "\x00") {
		c.add(at, "a command in before_join or after_join holds a NUL character").Try("remove it")
	}
	n.NVIDIA.check(c, at+".nvidia")
	n.CloudConfig.check(c, at+".cloud_config")
}

func (n *Node) checkIP(c *checker, at string) {
	// The kubelet's own flag writes dual stack with a comma.
	if len(n.IP) == 1 {
		n.IP = strings.Split(n.IP[0], ",")
	}
	for i, s := range n.IP {
		s = strings.TrimSpace(s)
		n.IP[i] = s
		if addr, err := netip.ParseAddr(s); err == nil && addr.IsGlobalUnicast() && addr.Zone() == "" {
			n.IP[i] = addr.Unmap().String()
		} else if prefix, err := netip.ParsePrefix(s); err == nil {
			n.IP[i] = prefix.Masked().String()
		} else if !interfaceName.MatchString(s) {
			c.add(index(at, i), "%q is not a routable address, a CIDR or an interface", s).Try("write one such as 10.0.0.7, 10.0.0.0/16 or eth1")
		}
	}
	if families := n.IPFamilies(); len(families) > 2 || len(families) == 2 && families[0] == families[1] {
		c.add(at, "a node has at most one address of each family").Try("give one entry, or one for IPv4 and one for IPv6")
	}
}

// IPFamilies returns 4 or 6 for each entry of IP. An interface stands for the
// family that the other entry leaves, IPv4 first.
func (n Node) IPFamilies() []int {
	families := make([]int, len(n.IP))
	for i, s := range n.IP {
		if strings.Contains(s, ":") {
			families[i] = 6
		} else if !interfaceName.MatchString(s) {
			families[i] = 4
		}
	}
	for i := range families {
		if families[i] == 0 && slices.Contains(families, 4) {
			families[i] = 6
		}
		families[i] = cmp.Or(families[i], 4)
	}
	return families
}

// url checks *s, puts its scheme in lower case, and trims a final slash. The
// value stays out of the error, since a URL may hold a password.
func (c *checker) url(at string, s *string, schemes ...string) {
	if *s == "" {
		return
	}
	*s = strings.TrimRight(strings.TrimSpace(*s), "/")
	filled := strings.NewReplacer("{version}", "1", "{arch}", "a").Replace(*s)
	if strings.ContainsAny(filled, "{}") {
		c.add(at, "the URL has an unknown placeholder").Try("only {version} and {arch} are filled in; write other braces as %%7B and %%7D")
	}
	u, err := url.Parse(filled)
	unsafe := strings.ContainsFunc(*s, func(r rune) bool { return r <= ' ' || r > '~' })
	if err != nil || unsafe || !slices.Contains(schemes, u.Scheme) || (u.Host == "") != (u.Scheme == "file") {
		starts := strings.Replace(strings.Join(schemes, ":// or ")+"://", "file://", "file:///", 1)
		c.add(at, "not a valid URL").Try("begin with %s, and percent-encode spaces and other special characters", starts)
		return
	}
	*s = u.Scheme + (*s)[len(u.Scheme):]
}

func (a *Artifacts) check(c *checker, at string) {
	c.url(at+".mirror", &a.Mirror, "https", "http", "file")
	for name, one := range a.ByName() {
		at := at + "." + name
		one.Version = strings.TrimPrefix(one.Version, "v")
		if one.Version != "" && !fullVersion.MatchString(one.Version) {
			c.add(at+".version", "%q is not a full version", one.Version).Try("give three numbers, such as 1.4.5")
		}
		c.url(at+".url", &one.URL, "https", "http", "file")
		one.SHA256 = strings.TrimPrefix(strings.ToLower(one.SHA256), "sha256:")
		if one.SHA256 != "" && !sha256Hex.MatchString(one.SHA256) {
			c.add(at+".sha256", "not a SHA-256 checksum").Try("give the 64 hex digits that sha256sum prints")
		}
	}
}

func (p *Proxy) check(c *checker, at string) {
	c.url(at+".http", &p.HTTP, "http", "https", "socks5")
	c.url(at+".https", &p.HTTPS, "http", "https", "socks5")
	p.NoProxy = splitList(p.NoProxy)
	for i, entry := range p.NoProxy {
		p.NoProxy[i] = strings.ToLower(entry)
		if !noProxyEntry.MatchString(entry) {
			c.add(at+".no_proxy", "%q is not a host, domain or range", entry).Try("write entries such as .example.com or 10.0.0.0/8")
		}
	}
	p.NoProxy = overlayList(nil, p.NoProxy, strings.ToLower)
}

// splitList accepts "a, b" where a list is expected. For no entries it returns
// nil, which JSON's omitzero tells from an empty list.
func splitList(list []string) []string {
	return slices.Collect(strings.FieldsFuncSeq(strings.Join(list, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }))
}

// decimalModes are what a converter to JSON makes of usual modes, where the
// result would also pass for octal.
var decimalModes = map[string]string{"256": "0400", "365": "0555", "416": "0640", "420": "0644", "436": "0664"}

func (n *Node) checkFiles(c *checker, at string) {
	seen := map[string]bool{}
	for i := range n.Files {
		f, at := &n.Files[i], index(at, i)
		if !path.IsAbs(f.Path) || strings.HasSuffix(f.Path, "/") || path.Clean(f.Path) == "/" || strings.ContainsFunc(f.Path, unicode.IsControl) {
			c.add(at, "%q is not the absolute path of a file", f.Path).Try("give a path such as /etc/motd, with no control characters")
		}
		if f.Path = path.Clean(f.Path); seen[f.Path] {
			c.add(at, "%q is given twice", f.Path).Try("keep one")
		}
		seen[f.Path] = true
		if usual, ok := decimalModes[f.Mode]; ok {
			c.add(at+".mode", "%s looks like the mode %s in decimal", f.Mode, usual).Try(`write "%s", or "0%s" if you mean that`, usual, f.Mode)
		}
		mode, err := strconv.ParseUint(strings.TrimPrefix(cmp.Or(f.Mode, "644"), "0o"), 8, 12)
		if err != nil {
			c.add(at+".mode", "%q is not a file mode", f.Mode).Try("write it in octal, such as 0600")
		}
		if f.Mode = fmt.Sprintf("%04o", mode); mode == 0o644 {
			f.Mode = ""
		}
	}
	n.Files = overlayList(nil, n.Files, func(f File) string { return f.Path })
}
