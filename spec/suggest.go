package spec

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// suggest stops searching once the input is clearly the wrong file.
func (c *checker) suggest(name string, known iter.Seq[string]) string {
	if len(c.found) >= 100 {
		return "check the spelling"
	}
	return suggest(name, known)
}

// suggest returns the remedy for a misspelt name.
func suggest(name string, known iter.Seq[string]) string {
	name = strings.ToLower(name[:min(len(name), 64)])
	best, least := "", math.MaxInt
	for _, k := range slices.Sorted(known) {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(k))
		if len(name) > 2 && strings.Contains(strings.ToLower(k), name) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = k, distance
		}
	}
	if best == "" {
		return "none is defined"
	}
	return "did you mean " + strconv.Quote(best) + "?"
}
