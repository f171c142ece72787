package hwdetect

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var busID = regexp.MustCompile(`^([0-9a-f]{4,8})(:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])$`)

// Address returns a PCI address as sysfs spells it, or "" if text is none.
func Address(text string) string {
	m := busID.FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return ""
	}
	domain, _ := strconv.ParseUint(m[1], 16, 32)
	return fmt.Sprintf("%04x%s", domain, m[2])
}
