package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/joiner/joiner/bootstrap"
)

// progress shows a run on stderr: on a terminal as a live line for each busy
// host, as many as fit, and elsewhere as plain lines.
type progress struct {
	live, verbose, quiet bool
	paint                func(colour, s string) string
	stopped              chan struct{}
	asking               sync.Mutex // held for the length of a pause

	mu                  sync.Mutex // guards all below, and stderr; taken after asking
	busy                []*activity
	total, done, failed int
	drawn               int // lines on the screen that the next draw replaces
	paused              bool
	held                strings.Builder // lines that came during a pause
}

type activity struct {
	bootstrap.Event
	start time.Time
}

func newProgress(hosts int, verbose, quiet bool) *progress {
	p := &progress{
		live: isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb", verbose: verbose, quiet: quiet,
		paint: painter(os.Stderr), total: hosts, stopped: make(chan struct{}),
	}
	go func() {
		for tick := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-tick:
				p.locked(p.draw)
			case <-p.stopped:
				return
			}
		}
	}()
	return p
}

func (p *progress) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// stop clears the display for good.
func (p *progress) stop() {
	close(p.stopped)
	p.pause()
}

// pause clears the display and keeps it off until resume is called.
func (p *progress) pause() (resume func()) {
	p.asking.Lock()
	p.locked(func() {
		p.flush("")
		p.paused = true
	})
	return func() {
		p.locked(func() { p.paused = false })
		p.asking.Unlock()
	}
}

func (p *progress) event(e bootstrap.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.busy, func(a *activity) bool { return a.Host == e.Host })
	if i < 0 {
		i, p.busy = len(p.busy), append(p.busy, &activity{start: time.Now()})
	}
	a := p.busy[i]
	news := e.Step != a.Step || e.Detail != a.Detail
	a.Event = e
	if e.Done != nil || e.Step == "" {
		p.busy = slices.Delete(p.busy, i, i+1)
	}
	logged := !p.live && !p.quiet // plain lines stand in for the live ones
	switch {
	case e.Done != nil:
		if p.done++; e.Done.Err != nil {
			p.failed++
		}
		if p.verbose || logged && e.Done.Outcome != bootstrap.Unchanged {
			write(&p.held, "%s: %s\n", printable(e.Host), e.Done.Outcome)
		}
	case news && e.Step != "" && (p.verbose || logged && (e.Detail != "" || slices.Contains(milestones, e.Step))):
		write(&p.held, "%s\n", printable(strings.TrimSuffix(e.Host+": "+e.Step+": "+e.Detail, ": ")))
	}
	if !p.live && !p.paused {
		p.flush("")
	}
}

// milestones are the steps that may take long enough to deserve a line in a log.
var milestones = []string{"drain", "upload", "before_join", "download", "reboot", "kubelet", "after_join", "undo", "reconnect", "clean"}

// flush replaces the live lines with those that are held, and then with frame.
func (p *progress) flush(frame string) {
	erase := ""
	if p.drawn > 0 {
		erase = fmt.Sprintf("\r\x1b[%dA\x1b[J", p.drawn)
	}
	if text := erase + p.held.String() + frame; text != "" {
		write(os.Stderr, "%s", text)
	}
	p.held.Reset()
	p.drawn = strings.Count(frame, "\n")
}

func (p *progress) draw() {
	if p.paused {
		return
	}
	width, height, err := term.GetSize(int(os.Stderr.Fd()))
	if !p.live || err != nil || width < 20 {
		p.flush("")
		return
	}
	// Hosts that wait for their turn make way for those that work.
	var working, queued []*activity
	for _, a := range slices.SortedFunc(slices.Values(p.busy), func(a, b *activity) int { return strings.Compare(a.Host, b.Host) }) {
		if a.Step == "queued" {
			queued = append(queued, a)
		} else {
			working = append(working, a)
		}
	}
	shown := slices.Concat(working, queued)
	shown = shown[:min(len(shown), max(height-2, 0))]
	nameWidth := 0
	for _, a := range shown {
		nameWidth = min(max(nameWidth, len(a.Host)), width/3)
	}
	var frame strings.Builder
	for _, a := range shown {
		line := fmt.Sprintf("%-*.*s  %-17s %6s  %s", nameWidth, nameWidth, a.Host, a.Step, seconds(time.Since(a.start)), a.detail())
		write(&frame, "%.*s\n", width-1, printable(line))
	}
	summary := fmt.Sprintf("%d of %d done", p.done, p.total)
	if p.failed > 0 {
		summary += fmt.Sprintf(", %d failed", p.failed)
	}
	if more := len(p.busy) - len(shown); more > 0 {
		summary += fmt.Sprintf(", %d more under way", more)
	}
	p.flush(frame.String() + p.paint(faint, fmt.Sprintf("%.*s", width-1, summary)) + "\n")
}

func (a *activity) detail() string {
	const barWidth = 12
	switch {
	case a.Total > 0:
		filled := int(min(a.Bytes, a.Total) * barWidth / a.Total)
		return fmt.Sprintf("[%-*s] %d/%d MB %s", barWidth, strings.Repeat("#", filled), a.Bytes/1e6, a.Total/1e6, a.Detail)
	case a.Bytes > 0:
		return fmt.Sprintf("%d MB", a.Bytes/1e6)
	}
	return a.Detail
}
