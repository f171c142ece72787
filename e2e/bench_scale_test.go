//go:build e2e && linux

package e2e

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/joiner/joiner/internal/lab"
	"github.com/joiner/joiner/spec"
)

// lightFleet is an SSH server that stands for a host at each address in
// 127.1.0.0/16, and for their bastion. It answers every probe with what one real
// host answered, under the name of the address.
type lightFleet struct {
	config *ssh.ServerConfig
	key    ed25519.PrivateKey
	answer func(script string) string
}

var (
	greeting = regexp.MustCompile(`echo "(joiner-\w+)" root 0`)
	ending   = regexp.MustCompile(`</dev/null 2>&1; echo (joiner-\w+) \$\?$`)
)

func lightName(address string) string { return "n" + strings.ReplaceAll(address, ".", "-") }

func (f *lightFleet) serve(conn net.Conn) {
	_, channels, requests, err := ssh.NewServerConn(conn, f.config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		go func() {
			for request := range requests {
				_ = request.Reply(true, nil)
				if m := greeting.FindSubmatch(request.Payload); m != nil {
					_, _ = fmt.Fprintf(channel, "%s root 0\n", m[1])
				}
			}
		}()
		if offer.ChannelType() == "session" {
			go f.shell(channel, lightName(conn.LocalAddr().(*net.TCPAddr).IP.String()))
		} else {
			go forward(channel, offer.ExtraData())
		}
	}
}

func forward(channel ssh.Channel, request []byte) {
	defer func() { _ = channel.Close() }()
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(request, &to) != nil || !strings.HasPrefix(to.Host, "127.1.") {
		return
	}
	if conn, err := net.Dial("tcp", net.JoinHostPort(to.Host, fmt.Sprint(to.Port))); err == nil {
		go func() { _, _ = io.Copy(conn, channel); _ = conn.Close() }()
		_, _ = io.Copy(channel, conn)
	}
}

func (f *lightFleet) shell(channel ssh.Channel, name string) {
	defer func() { _ = channel.Close() }()
	var script strings.Builder
	for lines := bufio.NewScanner(channel); lines.Scan(); {
		script.WriteString(lines.Text() + "\n")
		if m := ending.FindStringSubmatch(lines.Text()); m != nil {
			template := &x509.Certificate{Subject: pkix.Name{CommonName: "system:node:" + name}, NotAfter: time.Now().Add(time.Hour)}
			der, _ := x509.CreateCertificate(rand.Reader, template, template, f.key.Public(), f.key)
			cert := strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
			_, _ = fmt.Fprintf(channel, "cert %s\nmachine-id %s\n%s\n%s 0\n", strings.ReplaceAll(cert, "\n", "\ncert "), name, f.answer(script.String()), m[1])
		}
	}
}

func BenchmarkThousandHosts(b *testing.B) {
	c, err := theLab.Cluster(b.Context(), lab.ClusterOptions{})
	e := env{b, c}
	e.check(err)
	defer c.Close()
	model := e.host("model")
	hash := e.apply("joined", model.Name).hosts()[0].Hash

	f := &lightFleet{config: &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, nil }}}
	_, f.key, _ = ed25519.GenerateKey(nil)
	signer, err := ssh.NewSignerFromKey(f.key)
	e.check(err)
	f.config.AddHostKey(signer)
	recorded, first := make(chan string, 1), make(chan string, 1)
	go func() {
		out, _ := model.Run(b.Context(), <-first)
		recorded <- regexp.MustCompile(`(?m)^(cert|machine-id|joiner-\w+) .*\n`).ReplaceAllString(out, "")
	}()
	f.answer = func(script string) string {
		select {
		case first <- script:
		default:
		}
		answer := <-recorded
		recorded <- answer
		return answer
	}
	listener, err := net.Listen("tcp4", ":2222") // the lab's namespace has no way in or out
	e.check(err)
	defer func() { _ = listener.Close() }()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go f.serve(conn)
		}
	}()

	var nodes strings.Builder
	var known strings.Builder
	for i := range 1001 {
		address := fmt.Sprintf("127.1.%d.%d", i/100, i%100+1)
		fmt.Fprintf(&known, "[%s]:2222 %s", address, ssh.MarshalAuthorizedKey(signer.PublicKey()))
		fmt.Fprintf(&nodes, "---\n{apiVersion: v1, kind: Node, metadata: {name: %s, annotations: {%s: %s}}}\n", lightName(address), spec.HashAnnotation, hash)
	}
	_, err = c.KubectlStdin(b.Context(), nodes.String(), "create", "--validate=false", "-f", "-")
	e.check(err)
	config := e.file("Port 2222\nIdentityFile %s\nUserKnownHostsFile %s\n", theLab.SSH.PrivateKeyFile, e.file("%s", known.String()))
	time.Sleep(20 * time.Second) // the controllers take note of the Nodes

	for _, via := range []string{"none", "127.1.10.1"} {
		for _, hundreds := range []int{1, 10} {
			r := e.command("apply", "-F", config, "-J", via, "--wait", "registered", "-o", "json", fmt.Sprintf("127.1.[0:%d].[1:100]", hundreds-1))
			r.cmd.Path, r.cmd.Args = "/usr/bin/prlimit", append([]string{"prlimit", "--nofile=1024:1024"}, r.cmd.Args...)
			start := time.Now()
			peak := peakMemory(r.start().cmd.Process.Pid)
			for _, h := range r.wait(0).hosts() {
				e.equal(h.Host, h.Result, "unchanged")
			}
			took := time.Since(start)
			fmt.Printf("no-op over %4d, jump %-10s %6.2f s, %4.1f ms a host, %d MB\n", hundreds*100, via, took.Seconds(), took.Seconds()*10/float64(hundreds), <-peak/1000)
		}
	}
}

// peakMemory gives, once a process has ended, the last high-water mark that it
// showed, in kB. That in its rusage would include this process's.
func peakMemory(pid int) <-chan int {
	result, pattern := make(chan int, 1), regexp.MustCompile(`VmHWM:\s*(\d+)`)
	go func() {
		for peak := 0; ; time.Sleep(10 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/status"))
			m := pattern.FindSubmatch(status)
			if m == nil {
				result <- peak
				return
			}
			peak, _ = strconv.Atoi(string(m[1]))
		}
	}()
	return result
}
