package cli

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
)

// helpWidth is the width of help and of other text that is folded in a pipe too.
const helpWidth = 80

// fold makes text printable and breaks it at spaces into lines of at most width
// bytes, each but the first after indent. A longer word stays whole.
func fold(text string, width int, indent string) (lines []string) {
	for word := range strings.SplitSeq(printable(text), " ") {
		switch last := len(lines) - 1; {
		case last < 0:
			lines = append(lines, word)
		case len(lines[last])+1+len(word) <= width || strings.TrimSpace(lines[last]) == "":
			lines[last] += " " + word
		default:
			lines = append(lines, indent+word)
		}
	}
	return lines
}

// wrap is fold at the width of the terminal, less the indent of a report. In a
// pipe it returns one line.
func wrap(text, indent string) []string {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if width -= 3; err != nil || width <= 20 {
		width = math.MaxInt
	}
	return fold(text, width, indent)
}

func indent(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(strings.TrimRight("  "+line, " \n") + "\n")
	}
	return b.String()
}

// table aligns printable cells. style, if set, may colour one.
func table(rows [][]string, style func(row, column int, cell string) string) string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(printable(cell)))
		}
	}
	var b strings.Builder
	for n, row := range rows {
		line := ""
		for i, cell := range row {
			cell = printable(cell)
			gap := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+2)
			if style != nil {
				cell = style(n, i, cell)
			}
			line += cell + gap
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

func seconds(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
