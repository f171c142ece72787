package hwdetect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/joiner/joiner/problem"
	"github.com/joiner/joiner/templates"
)

// Lookup returns POSIX shell that defines two functions for a host to call.
//
// gpu_lookup gives the answer of [Choose] in variables, and always succeeds:
//
//	GPUS       Choice.GPUs, between spaces; set even beside a refusal
//	SIGNATURE  [Inventory.Signature]
//	REFUSAL    the error's text, or empty
//	BRANCH, FLAVOUR, DISTRO, SOURCE, FIRST
//	PACKAGES   between spaces; expand it under set -f, since it may hold a *
//	FABRIC, NVLSM  1 or empty
//
// gpu_labels prints the presence, count, memory and product labels of [Labels]
// as k=v,k=v. Other names that the shell takes begin with gpu_ or g_.
func Lookup(pins Pins) string {
	shell := templates.Strip(scanShell+lookupShell) + kindFunction()
	if err := pins.Check(); err != nil {
		return shell + "gpu_decide() { " + refuse(err) + "; }\n"
	}
	return shell + decideFunction(pins) + packagesFunction(pins)
}

func refuse(err *problem.Error) string { return "REFUSAL=" + shellescape.Quote(err.Error()) }

// kindFunction returns gpu_kind, which sets g_k to the need of a device id,
// followed by an I if it needs IMEX.
func kindFunction() string {
	var b strings.Builder
	fmt.Fprintf(&b, "gpu_kind() {\ng_k=%s\nfor g_x in", generations[0].need)
	for i, g := range generations[1:] {
		if g.need != generations[i].need {
			fmt.Fprintf(&b, " %d%s", g.first, g.need)
		}
	}
	b.WriteString("; do [ $(($1)) -lt \"${g_x%?}\" ] || g_k=${g_x##*[0-9]}; done\n")
	fmt.Fprintf(&b, "case ${1#0x} in %s) g_k=${g_k}I ;; esac\n}\n", strings.Join(multiNode, "|"))
	return b.String()
}

// A table is a case statement whose patterns share an arm where they can. So
// it suits only patterns that exclude each other, or arms that all differ.
type table struct {
	arms     []string
	patterns map[string][]string
}

func (t *table) add(arm string, patterns ...string) {
	if t.patterns == nil {
		t.patterns = map[string][]string{}
	}
	if t.patterns[arm] == nil {
		t.arms = append(t.arms, arm)
	}
	for _, pattern := range patterns {
		if !slices.Contains(t.patterns[arm], pattern) {
			t.patterns[arm] = append(t.patterns[arm], pattern)
		}
	}
}

func (t *table) on(word string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "case %s in\n", word)
	for _, arm := range t.arms {
		fmt.Fprintf(&b, "%s) %s ;;\n", strings.Join(t.patterns[arm], "|"), arm)
	}
	return b.String() + "esac\n"
}

// decideFunction returns gpu_decide, which sets REFUSAL, or else DISTRO, SOURCE,
// BRANCH and FLAVOUR. It refuses in the order that Choose does.
func decideFunction(pins Pins) string {
	var systems, needs, verdicts table
	for _, d := range distros {
		arm := fmt.Sprintf("DISTRO=%s SOURCE=%s", d.name, d.family.source)
		if d.kernel != "" {
			arm += fmt.Sprintf("; gpu_hwe %s %s", d.kernel, d.version)
		}
		for _, id := range d.ids {
			systems.add(arm, id+"/"+d.version+".*")
		}
	}

	needs.add(refuse(refuseVGPU()), "*V*")
	needs.add(refuse(refuseRetired()), "*"+string(needRetired)+"*")
	open := "[" + string(needOpen+needNewest) + "]"
	needs.add(refuse(refuseMix()), "*"+string(needProprietary)+"*"+open+"*", "*"+open+"*"+string(needProprietary)+"*")
	for _, n := range strictest {
		needs.add("g_k="+string(n), "*"+string(n)+"*")
	}

	verdicts.add(refuse(refuseDistro()), "?")
	for _, d := range distros {
		var row table
		for _, n := range strictest {
			if v := decide(n, d, pins); v.refusal != nil {
				row.add(refuse(v.refusal), string(n))
			} else {
				row.add(fmt.Sprintf("BRANCH=%d FLAVOUR=%s", v.branch, v.flavour), string(n))
			}
		}
		for _, arm := range row.arms {
			verdicts.add(arm, "["+strings.Join(row.patterns[arm], "")+"]"+d.name)
		}
	}
	return "gpu_decide() {\n" + systems.on("$(gpu_os).") + needs.on("$g_needs") +
		"[ \"$REFUSAL\" ] || " + verdicts.on("$g_k$DISTRO") +
		fmt.Sprintf("[ \"$REFUSAL\" ] || [ $SOURCE = %s ] || ! gpu_secure_boot || gpu_key || %s\n}\n", Canonical, refuse(refuseUnsigned()))
}

// packagesFunction returns gpu_packages, which sets FIRST and PACKAGES. It holds
// only the names that the pins leave possible.
func packagesFunction(pins Pins) string {
	var first, driver, services table
	for _, d := range distros {
		for _, n := range strictest {
			v, f := decide(n, d, pins), d.family
			if v.refusal != nil {
				continue
			}
			flavoured := d.name + v.flavour[:1] + "*"
			if text := d.first[v.flavour]; text != "" {
				first.add("FIRST="+text, flavoured)
			}
			driver.add(fmt.Sprintf(`g_at="%s"; PACKAGES="%s"`, f.at(pins.Version), optional(f.driver(v.flavour))), flavoured)
			fabric, imex := f.services(v.branch)
			services.add(fmt.Sprintf(`g_f="%s" g_s="%s" g_x="%s"`, fabric, f.nvlsm, imex), fmt.Sprintf("%s/%d", d.name, v.branch))
		}
	}
	return "gpu_packages() {\ng_pin=" + cmp.Or(pins.Version, "$BRANCH") + "\n" +
		first.on("$DISTRO$FLAVOUR") + driver.on("$DISTRO$FLAVOUR") + services.on("$DISTRO/$BRANCH") +
		"PACKAGES=$PACKAGES${FABRIC:+ $g_f}${NVLSM:+ $g_s}\n" +
		"case $g_needs in *I*) PACKAGES=\"$PACKAGES $g_x\" ;; esac\n}\n"
}

// optional makes the shell drop the names that need a kernel flavour if there is none.
func optional(names string) string {
	var b strings.Builder
	for name := range strings.FieldsSeq(names) {
		if strings.Contains(name, "$g_kind") {
			b.WriteString("${g_kind:+ " + name + "}")
		} else {
			b.WriteString(" " + name)
		}
	}
	return strings.TrimPrefix(b.String(), " ")
}
