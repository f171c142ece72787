package remote

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"

	"github.com/joiner/joiner/problem"
)

// sudo and sudo-rs exit with 1 whatever the reason, so only their words, under
// LC_ALL=C, tell refusals apart. Their own prompts play no part.
var (
	sudoNeedsTTY      = regexp.MustCompile(`must have a tty`)
	sudoForbids       = regexp.MustCompile(`not in the sudoers|not allowed to|may not run sudo|I'm afraid I can't do that`)
	sudoNeedsPassword = regexp.MustCompile(`(password|authentication) is required`)
	sudoWrongPassword = regexp.MustCompile(`(?i)incorrect (password|authentication)`)
)

// The states that the login shell reports, each followed by the user's ID.
const (
	stateRoot    = "root"
	stateNoSudo  = "nosudo"
	stateRefused = "refused"
	stateAgain   = "again" // sudo wanted more than the password
)

var errShellEnded = errors.New("the shell ended before it was ready")

// ascent is the way from the login shell to a root shell on the same pipes.
type ascent struct {
	*Conn
	stderr tail          // of the login, before sh joins it to stdout
	ended  chan struct{} // closed once stderr is complete
	said   string        // the output of the last step
}

// becomeRoot starts the shell that serves every Run. It calls password only if
// sudo asks for one, and tries it once.
func (c *Conn) becomeRoot(user string, password func() (string, error)) error {
	a := &ascent{Conn: c, ended: make(chan struct{})}
	marker := newMarker()
	if err := a.start(greeting(marker)); err != nil {
		return err
	}
	state, err := a.step(marker, "")
	if err == nil && state == stateRefused && sudoNeedsTTY.MatchString(a.said) {
		if err = a.moveToTerminal(); err == nil {
			marker = newMarker()
			state, err = a.step(marker, greeting(marker))
		}
	}
	if err == nil && state == stateRefused && sudoNeedsPassword.MatchString(a.said) {
		var secret string
		if secret, err = password(); errors.Is(err, errNoTerminal) {
			return problem.New("sudo needs a password for %s", user).Try("set JOINER_SUDO_PASSWORD or ssh.sudo_password_file, or run joiner on a terminal")
		} else if err == nil {
			state, err = a.sudoWith(secret)
		}
	}
	switch {
	case err != nil:
		return err
	case state == stateRoot:
		return nil
	case state == stateNoSudo:
		return problem.New("%s is not root, and sudo is not installed", user).Try("log in as root, or install sudo")
	case sudoForbids.MatchString(a.said):
		return problem.New("sudo does not allow %s to run a shell as root", user).Try("log in as another user, or allow /bin/sh in sudoers")
	case state == stateAgain || sudoWrongPassword.MatchString(a.said):
		return problem.New("sudo did not accept the password for %s", user).Try("give the right one in JOINER_SUDO_PASSWORD or ssh.sudo_password_file")
	}
	return problem.New("sudo failed for %s%s", user, excerpt(a.said)).Try("check that sudo /bin/sh works on the host")
}

// start runs a first command and then sh. Sending that command as input would
// cost a round trip, since sshd takes none until it has answered.
func (a *ascent) start(first string) error {
	session, stdin, stdout, err := a.link.session()
	if err == nil {
		session.Stderr = &a.stderr
		err = session.Start(loginLine(first))
	}
	if err != nil {
		return problem.New("the server will not run a command: %w", err).Try("check that ssh HOST true works")
	}
	go func() {
		_ = session.Wait()
		close(a.ended)
	}()
	a.shell = newShell(stdin, stdout)
	return nil
}

// loginLine returns what makes any login shell run command in sh, and then read on.
// So command may hold no single quote, nor a backslash, ! or line break, which
// fish or tcsh would interpret in quotes.
func loginLine(command string) string { return "exec /bin/sh -c '" + command + "; exec /bin/sh'" }

// greeting gets as far as it can without a password. If the root shell is
// killed, the user's shell exits and does not read on in its place.
//
// Here and in passwordScript no space follows the marker, because sudo and login
// shells repeat a command when they refuse it.
func greeting(marker string) string {
	return strings.NewReplacer("MARKER", marker, "\n", " ", "\t", "").Replace(`exec 2>&1;
export LC_ALL=C PATH="$PATH:` + searchPath + `";
export uid="$(id -u)";
if [ "$uid" = 0 ]; then
	echo "MARKER" root 0;
elif command -v sudo >/dev/null; then
	echo MARKER-sudo;
	sudo -n /bin/sh -c "echo MARKER>&1 root $uid; exec /bin/sh";
	[ $? = 1 ] || exit;
	echo "MARKER" refused "$uid";
else
	echo "MARKER" nosudo "$uid";
fi`)
}

// passwordScript gives sudo a pipe that holds the password and nothing else, so
// that it cannot take a script for one. printf is built in, so ps shows nothing.
// The root shell then reopens the session's input.
//
// At the end of its input sudo-rs goes on to try empty passwords, enough to lock
// an account. So the pipe is opened for writing too and never ends, and sudo is
// killed when it shows our prompt a second time.
const passwordScript = `{
printf '%s\n' PASSWORD |
/bin/sh -c 'echo $$ >&2; exec "$@" <>/proc/self/fd/0' sh sudo -S -p 'MARKER-prompt
' /bin/sh -c "exec </proc/$$/fd/0 2>&1; echo 'MARKER' root $uid; exec /bin/sh" 2>&1 >&3 | {
	read -r pid
	prompts=
	while read -r line; do
		case $prompts:$line in
		:*MARKER-prompt) prompts=1 ;;
		*MARKER-prompt) kill -KILL "$pid"; echo MARKER again "$uid" ;;
		*) printf '%s\n' "$line" ;;
		esac
	done
}
exit
} 3>&1`

func (a *ascent) sudoWith(password string) (string, error) {
	if strings.ContainsAny(password, "\n\x00") {
		return "", problem.Invalid("", "the sudo password has a line break or a NUL in it").Try("give it as one line")
	}
	marker := newMarker()
	state, err := a.step(marker, strings.NewReplacer("MARKER", marker, "PASSWORD", shellescape.Quote(password)).Replace(passwordScript))
	if errors.Is(err, errShellEnded) {
		return stateRefused, nil
	}
	return state, err
}

// step runs a command that ends by reporting a state. With none, it awaits the
// report of the one that start ran.
func (a *ascent) step(marker, command string) (string, error) {
	a.link.limit(a.dialer.limits.step)
	said := new(tail)
	report, err := a.shell.ask(command, marker, func(line string) {
		if strings.HasSuffix(line, marker+"-sudo") {
			said = new(tail) // so far it was login scripts
		} else {
			said.lines()(line)
		}
	})
	a.said = said.String()
	if err != nil {
		select {
		case <-a.ended:
		case <-time.After(time.Second):
		}
		return "", problem.New("%w%s", errShellEnded, excerpt(a.stderr.String()+" "+a.said)).
			Try("check that ssh HOST /bin/sh works, and sudo /bin/sh there")
	}
	state, number, _ := strings.Cut(report, " ")
	if a.uid, err = strconv.Atoi(number); err != nil {
		return "", problem.New("the shell did not report a user ID%s", excerpt(a.said)).Try("check that id -u works on the host")
	}
	return state, nil
}

// moveToTerminal satisfies requiretty. A second session, with a terminal, starts
// a shell on the first session's pipes, so no data passes through the terminal.
//
// The first shell must stop reading, yet live as long as the second, or sshd
// would close the pipes. So it waits for the end of a command substitution,
// whose pipe the second shell holds open as descriptor 3.
func (a *ascent) moveToTerminal() error {
	failed := func(err error) error {
		return problem.New("sudo requires a terminal, and the server gave none: %w", err).
			Try("allow PermitTTY and two sessions in sshd_config, or set !requiretty for this user in sudoers")
	}
	marker := newMarker()
	report, err := a.shell.ask(`: "$(/bin/sh -c 'echo `+marker+` $$ >&2; exec sleep 60')"; exit`, marker, nil)
	if err != nil {
		return failed(err)
	}
	pid, err := strconv.Atoi(report)
	if err != nil {
		return failed(err)
	}
	session, _, stdout, err := a.link.session()
	if err != nil {
		return failed(err)
	}
	if err := session.RequestPty("dumb", 24, 80, ssh.TerminalModes{ssh.ECHO: 0}); err != nil {
		return failed(err)
	}
	err = session.Start(loginLine(fmt.Sprintf(`exec </proc/%[1]d/fd/0 3>/proc/%[1]d/fd/1 >/proc/%[1]d/fd/2 2>&1; `+
		`kill %[1]d; echo %[2]s moved`, pid, marker)))
	if err != nil {
		return failed(err)
	}
	go func() { _, _ = io.Copy(io.Discard, stdout) }()
	if _, err := a.shell.await(marker, nil); err != nil {
		return failed(err)
	}
	return nil
}

// session opens a session with pipes. It lasts until it is closed or the link ends.
func (l *link) session() (*ssh.Session, io.Writer, io.Reader, error) {
	session, err := l.client.NewSession()
	if err != nil {
		return nil, nil, nil, err
	}
	stdin, inErr := session.StdinPipe()
	stdout, outErr := session.StdoutPipe()
	return session, stdin, stdout, errors.Join(inErr, outErr)
}
