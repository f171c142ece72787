package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/crypto/ssh"

	"github.com/joiner/joiner/problem"
)

// errEarlyClose is how sshd sheds load beyond MaxStartups, so it is retried.
var errEarlyClose = errors.New("the connection was closed before the key exchange")

// connect returns an authenticated link to h, and the password that it took, if any.
func (d *Dialer) connect(ctx context.Context, h hop) (*link, string, error) {
	v, err := d.verifier(h.cfg, h.pin)
	if err != nil {
		return nil, "", err
	}
	ring, err := d.keyring(ctx, h)
	if err != nil {
		return nil, "", err
	}
	wait := backoff.NewExponentialBackOff()
	wait.InitialInterval, wait.Multiplier = d.limits.retry, 2
	done, err := backoff.Retry(ctx, func() (*login, error) {
		l, err := d.handshake(ctx, h, v, ring)
		// A fingerprint does not tell its key's type, so each type gets a turn.
		for errors.Is(err, errNotPinned) && v.pinType == "" && len(v.algorithms()) > 0 {
			l, err = d.handshake(ctx, h, v, ring)
		}
		if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && len(v.refused) > 0 {
			err = v.notPinned()
		}
		if err != nil && !errors.Is(err, errEarlyClose) {
			err = backoff.Permanent(err)
		}
		return l, err
	}, backoff.WithBackOff(wait), backoff.WithMaxTries(5))
	if permanent, ok := errors.AsType[*backoff.PermanentError](err); ok {
		err = permanent.Err
	}
	if err != nil {
		return nil, "", err
	}
	go done.link.keepAlive(d.limits.tick, &d.uploads)
	return done.link, done.password, nil
}

// handshake makes one attempt to connect and log in.
func (d *Dialer) handshake(ctx context.Context, h hop, v *verifier, ring *keyring) (*login, error) {
	var via *link
	if h.via != nil {
		var err error
		if via, err = d.bastion(ctx, h.via); err != nil {
			return nil, err
		}
	}
	// ProxyCommands share a gate, since they mostly lead through one bastion.
	server := h.via.id() + " " + h.cfg.addr()
	if h.command != "" {
		server = "ProxyCommand"
	}
	turn := d.gate(server)
	if err := turn.enter(ctx); err != nil {
		return nil, err
	}
	defer turn.leave()

	timeout := cmp.Or(d.opts.ConnectTimeout, h.cfg.connectTimeout, 15*time.Second)
	opening, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := h.open(opening, via)
	if _, ok := errors.AsType[*problem.Error](err); ok {
		return nil, err
	} else if err != nil && via != nil && via.ended() != nil {
		return nil, unreachable(errEarlyClose)
	} else if err != nil {
		return nil, unreachable(err)
	}
	link := d.newLink(conn)
	defer link.bind(ctx)()
	disarm := context.AfterFunc(opening, func() { link.end(context.DeadlineExceeded) })

	l := &login{ctx: link.ctx, d: d, hop: h, link: link, ring: ring, tried: map[string]bool{}}
	var greeted atomic.Bool
	c, channels, requests, err := ssh.NewClientConn(link, h.cfg.addr(), &ssh.ClientConfig{
		Config:            ssh.Config{KeyExchanges: ssh.SupportedAlgorithms().KeyExchanges},
		User:              h.cfg.user,
		HostKeyAlgorithms: v.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if greeted.CompareAndSwap(false, true) { // and not for a later exchange
				disarm()
				link.limit(d.limits.step)
			}
			return v.verify(key)
		},
		BannerCallback: func(text string) error {
			_, err := io.WriteString(&l.banner, text)
			return err
		},
		AuthCallback: l.next,
	})
	if err != nil {
		link.end(errClosed)
		return nil, l.failure(err, greeted.Load())
	}
	link.limit(0)
	link.client = ssh.NewClient(c, channels, requests)
	return l, nil
}

// failure explains the error of a handshake.
func (l *login) failure(err error, greeted bool) error {
	if p, ok := errors.AsType[*problem.Error](err); ok {
		return p
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return problem.New("%w", mismatch).Try("enable a current algorithm in the host's sshd_config")
	}
	why := l.link.ended()
	hungUp := strings.Contains(err.Error(), "ssh: disconnect") // the type is not exported
	switch p, proxied := l.link.Conn.(*proxy); {
	case greeted && l.allowed != nil && (hungUp || errors.Is(err, errDeclined)):
		return l.refusal(err)
	case greeted && len(l.offered) > keysBeforePassword && errors.Is(why, io.EOF):
		return l.refusal(io.EOF) // dropbear gives no reason
	case proxied && !greeted && p.stderr.String() != "" && !strings.Contains(p.stderr.String(), "exchange_identification"):
		return problem.New("%w through the ProxyCommand%s", ErrUnreachable, excerpt(p.stderr.String())).Try("check that ssh HOST works")
	case errors.Is(why, errClosed):
		return problem.New("%w: the SSH handshake failed%s", ErrUnreachable, excerpt(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "))).
			Try("check that an SSH server listens on that port")
	case errors.Is(why, context.DeadlineExceeded):
		return problem.New("%w: the connection opened, but no SSH server answered in time", ErrUnreachable).
			Try("check the port, and that the host is not overloaded")
	case !greeted:
		return unreachable(errEarlyClose)
	}
	return unreachable(why)
}

// unreachable words a network error without addresses, so that hosts with the
// same trouble have the same cause.
func unreachable(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return problem.New("%w: the name does not resolve", ErrUnreachable).Try("check its spelling, or give an address or an ssh_config alias")
	} else if ok {
		return problem.New("%w: the name does not resolve, since no DNS server answers", ErrUnreachable).Try("check this machine's resolver, or give an address")
	}
	return problem.New("%w: %w", ErrUnreachable, plainly(err)).Try("check the address and port, that the host is up, and any firewall between")
}

func plainly(err error) error {
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return errors.New("timed out")
	case errors.Is(err, io.EOF):
		return errors.New("the host closed the connection")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
