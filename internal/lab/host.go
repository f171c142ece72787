//go:build linux

package lab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"
)

// HostOptions describes a host.
type HostOptions struct {
	Name     string // the host name; made up if empty
	Userdata []byte // cloud-init runs only if there is some
	Metadata string // NoCloud's meta-data; by default an instance ID and Name
	VM       bool   // a QEMU machine rather than a container
	Swap     bool   // VM only: a swap disk, turned on by /etc/fstab
	// Prepare edits the root file system before the first boot. Absolute
	// links under root lead to this machine's files: do not follow them.
	Prepare func(root string) error
	// DiskLimit, containers only, is the bytes that /var/lib and /usr/local
	// may hold between them.
	DiskLimit int64
	// Containerd17 says that the host will run containerd 1.7, where the lab's
	// drop-in replaces the main file's CRI settings and so has to restate them.
	Containerd17 bool
}

// A Host is a Debian machine with systemd and sshd, and no container runtime.
// Its methods are safe for concurrent use.
type Host struct {
	Name    string
	IP      string
	HostKey string // the ed25519 key, as in authorized_keys
	Root    string // the file system seen from outside, without /run and /tmp; containers only

	lab      *Lab
	options  HostOptions
	id       int
	dir      string
	hostKeys []ssh.PublicKey

	mu     sync.Mutex // guards the rest
	mounts []string
	proc   *process // systemd-nspawn or QEMU; nil while off
	links  []string // the bridge's end of each interface
	closed bool
}

// Host boots a new host and returns once its sshd answers. cloud-init may
// still be running then.
func (l *Lab) Host(ctx context.Context, o HostOptions) (*Host, error) {
	if o.Swap && !o.VM || o.DiskLimit != 0 && o.VM {
		return nil, errors.New("only a VM can have Swap, and only a container a DiskLimit")
	}
	n := l.next()
	h := &Host{
		Name:    cmp.Or(o.Name, fmt.Sprint("host-", n)),
		IP:      "10.77." + octets(n),
		lab:     l,
		options: o,
		id:      n,
		dir:     filepath.Join(l.dir, fmt.Sprint("host-", n)),
	}
	if err := h.createDisk(ctx); err != nil {
		h.Close()
		return nil, fmt.Errorf("making %s: %w", h.Name, err)
	}
	if err := h.Start(ctx); err != nil {
		h.Close()
		return nil, err
	}
	l.onClose(h.Close)
	return h, nil
}

// Start boots a host that is off, from the same disk and with only its first
// interface, and returns once its sshd answers.
func (h *Host) Start(ctx context.Context) error {
	p, err := h.powerOn()
	if err == nil {
		err = p.await(ctx, h.patience(2*time.Minute), h.probeSSH)
	}
	if err != nil {
		return fmt.Errorf("booting %s: %w", h.Name, err)
	}
	return nil
}

func (h *Host) powerOn() (*process, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, errors.New("the host is closed")
	}
	if h.proc != nil && !h.proc.exited() {
		return nil, errors.New("the host is already on")
	}
	h.powerOff()
	boot := h.bootContainer
	if h.options.VM {
		boot = h.bootVM
	}
	var err error
	h.proc, err = boot()
	return h.proc, err
}

// patience stretches a time limit for an emulated CPU.
func (h *Host) patience(d time.Duration) time.Duration {
	if h.options.VM {
		return 6 * d
	}
	return d
}

func (h *Host) probeSSH(ctx context.Context) error {
	// A fresh attempt notices the host sooner than TCP's own retries would.
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", h.IP+":22")
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, err = conn.Read(make([]byte, 256))
	return err
}

// Kill cuts the power.
func (h *Host) Kill() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.powerOff()
}

// powerOff also clears up after a host that stopped by itself. It needs h.mu.
func (h *Host) powerOff() {
	// Unplug first, so that peers hear nothing, not even a reset.
	for _, link := range h.links {
		_ = ip("link set " + link + " down")
	}
	if h.options.VM {
		h.proc.kill()
	} else {
		h.killContainer()
	}
	for _, link := range h.links {
		_ = ip("link del " + link)
	}
	h.proc, h.links = nil, nil
}

// Reboot shuts the host down in good order and starts it again. A shutdown
// that hangs, as on a pod that ignores SIGTERM, is cut short.
func (h *Host) Reboot(ctx context.Context) error {
	p, err := h.running()
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, h.patience(15*time.Second))
	defer cancel()
	// The shutdown may end the command itself, so its result says nothing.
	_, _ = h.Run(limited, "sync -f /; systemctl --no-block poweroff")
	select {
	case <-p.done:
	case <-limited.Done():
	}
	h.Kill()
	return h.Start(ctx)
}

// IsOff reports whether the host has stopped. Run is no way to find out: a shutdown
// freezes a command that is under way, and then waits for it for good.
func (h *Host) IsOff() bool {
	_, err := h.running()
	return err != nil
}

func (h *Host) running() (*process, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.proc == nil || h.proc.exited() {
		return nil, fmt.Errorf("%s is off", h.Name)
	}
	return h.proc, nil
}

// Close cuts the power and removes the disk.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return
	}
	h.closed = true
	h.powerOff()
	_ = h.lab.SSH.remove(h)
	if h.unmount() == nil {
		_ = os.RemoveAll(h.dir)
	}
}

// Cut pulls out the host's network cables, until Mend or the next boot.
func (h *Host) Cut() error { return h.setLinks("down") }

// Mend undoes Cut.
func (h *Host) Mend() error {
	// Forget failed look-ups, which would refuse the next connection.
	return errors.Join(h.setLinks("up"), ip("neigh flush to "+h.IP+" dev "+bridge))
}

func (h *Host) setLinks(state string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, link := range h.links {
		if err := ip("link set " + link + " " + state); err != nil {
			return err
		}
	}
	return nil
}

// mac is the first interface's address, the same at every boot.
func (h *Host) mac() string { return fmt.Sprintf("02:77:00:00:%02x:%02x", h.id>>8, h.id&0xff) }

// Run runs a script with sh, as root, and returns its combined output. An error
// holds the output too. Containers need neither sshd nor the network for this.
func (h *Host) Run(ctx context.Context, script string) (string, error) {
	return h.RunStdin(ctx, script, nil)
}

// RunStdin is Run with input.
func (h *Host) RunStdin(ctx context.Context, script string, stdin io.Reader) (string, error) {
	p, err := h.running()
	if err != nil {
		return "", err
	}
	var out []byte
	if h.options.VM {
		out, err = h.runOverSSH(ctx, script, stdin)
	} else {
		out, err = runInContainer(ctx, p, script, stdin)
	}
	if err != nil {
		err = fmt.Errorf("on %s: %s: %w\n%s", h.Name, script, cmp.Or(ctx.Err(), err), out)
	}
	return string(out), err
}

// Put replaces a file on the host, making its folder if need be.
func (h *Host) Put(ctx context.Context, file string, content []byte, mode os.FileMode) error {
	script := fmt.Sprintf("mkdir -p %[1]s && cat >%[2]s.new && chmod %[3]o %[2]s.new && mv -T %[2]s.new %[2]s",
		shellescape.Quote(path.Dir(file)), shellescape.Quote(file), mode.Perm())
	_, err := h.RunStdin(ctx, script, bytes.NewReader(content))
	return err
}

// LoadImages imports Mirror.ImageArchive into the host's running containerd.
// Hosts can also pull the images.
func (h *Host) LoadImages(ctx context.Context) error {
	archive, err := os.ReadFile(h.lab.Mirror.ImageArchive)
	if err != nil {
		return err
	}
	_, err = h.RunStdin(ctx, "ctr -n k8s.io images import -", bytes.NewReader(archive))
	return err
}
