//go:build linux

package lab

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"
)

// createImages turns the prepared root into the VM's disks, which are sparse.
func (h *Host) createImages(ctx context.Context) error {
	if err := command(ctx, "mkfs.ext4", "-q", "-d", h.path("root"), h.path("root.img"), "8G"); err != nil {
		return err
	}
	if h.options.Swap {
		swap := h.path("swap.img")
		if err := os.WriteFile(swap, nil, 0o600); err != nil {
			return err
		}
		if err := os.Truncate(swap, 256<<20); err != nil {
			return err
		}
		if err := command(ctx, "mkswap", swap); err != nil {
			return err
		}
	}
	return h.unmount()
}

// bootVM needs h.mu.
func (h *Host) bootVM() (*process, error) {
	tap := fmt.Sprint("tap", h.id)
	if err := ip("tuntap add " + tap + " mode tap"); err != nil {
		return nil, err
	}
	h.links = append(h.links, tap)
	if err := ip("link set " + tap + " master " + bridge + " up"); err != nil {
		return nil, err
	}
	args := []string{
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
		"-accel", "tcg", // nested KVM can open and then stall, so always emulate
		"-cpu", "max", "-smp", "2", "-m", "2048",
		"-kernel", h.lab.cache.path(vmPart, "root/vmlinuz"),
		"-initrd", h.lab.cache.path(vmPart, "root/initrd.img"),
		"-append", "root=/dev/vda rw console=ttyS0 quiet systemd.show_status=1 net.ifnames=0 mitigations=off panic=-1",
		"-device", "virtio-rng-pci",
		"-netdev", "tap,id=net,script=no,downscript=no,ifname=" + tap,
		"-device", "virtio-net-pci,netdev=net,romfile=,mac=" + h.mac(),
		"-drive", "if=virtio,format=raw,cache=unsafe,file=" + h.path("root.img"),
	}
	if h.options.Swap {
		args = append(args, "-drive", "if=virtio,format=raw,cache=unsafe,file="+h.path("swap.img"))
	}
	return startProcess(h.path("console.log"), exec.Command("qemu-system-x86_64", args...))
}

func (h *Host) runOverSSH(ctx context.Context, script string, stdin io.Reader) ([]byte, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", h.IP+":22")
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	client, channels, requests, err := ssh.NewClientConn(conn, h.IP, &ssh.ClientConfig{
		User:              "root",
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(h.lab.SSH.signer)},
		HostKeyCallback:   ssh.FixedHostKey(h.hostKeys[0]),
		HostKeyAlgorithms: []string{h.hostKeys[0].Type()},
	})
	if err != nil {
		return nil, err
	}
	session, err := ssh.NewClient(client, channels, requests).NewSession()
	if err != nil {
		return nil, err
	}
	session.Stdin = stdin
	return session.CombinedOutput("exec sh -c " + shellescape.Quote(script) + " 2>&1")
}
