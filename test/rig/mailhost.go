package rig

import (
	_ "embed" // the daemons' configuration
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The mail host's two users, and the password that both have at first.
const (
	HostOwner    = "owner@mailhost.test"
	HostFriend   = "friend@mailhost.test"
	HostPassword = "correct horse"
)

const dovecotProgram = "/usr/sbin/dovecot"

var (
	//go:embed mailhost/dovecot.conf
	dovecotConf string
	//go:embed mailhost/main.cf
	postfixMain string
	//go:embed mailhost/master.cf
	postfixMaster string
)

// MailHost is a mailbox provider made of the test's own Dovecot and Postfix. Postfix takes mail only
// after a login, asks no DNS, and has no way to deliver it anywhere but to the two users.
type MailHost struct {
	IMAPURL, SMTPURL string
	// StartTLSURL is IMAPURL for a connection that begins in the clear.
	StartTLSURL   string
	Owner, Friend *Maildir

	workDir
	dovecot *daemon
}

// NewMailHost starts a mail host with the relay's certificate, which the gateway's servers trust.
func (g *Gateway) NewMailHost() *MailHost { return g.NewMailHostWith(false) }

// NewMailHostWith is NewMailHost, or with plain one that has no IMAP extension but IDLE, and marks no folder.
func (g *Gateway) NewMailHostWith(plain bool) *MailHost {
	t := g.T
	for program, name := range map[string]string{dovecotProgram: "Dovecot", "/usr/lib/dovecot/imap": "Dovecot's IMAP server"} {
		if _, err := os.Stat(program); err != nil {
			Missing(t, name)
		}
	}
	needPostfix(t)
	h := &MailHost{workDir: newWorkDir(t)}

	nobody := lookUpUser(t, "nobody")
	nobody.mkdir(t, h.path("mail"))
	h.Owner, h.Friend = newMaildir(t, h.path("mail/owner"), nobody), newMaildir(t, h.path("mail/friend"), nobody)
	makePostfixFolders(h.workDir)
	h.writePasswords(HostPassword)

	imap, startTLS, smtp := reservePort(t), reservePort(t), reservePort(t)
	_, startTLSPort, _ := net.SplitHostPort(startTLS)
	_, imapPort, _ := net.SplitHostPort(imap)
	fill := strings.NewReplacer("{dir}", h.dir, "{imap_port}", imapPort, "{starttls_port}", startTLSPort, "{smtp}", smtp,
		"{certificates}", trustedDir, "{uid}", strconv.Itoa(nobody.uid), "{gid}", strconv.Itoa(nobody.gid))
	conf := dovecotConf
	if plain {
		conf = strings.NewReplacer("mailbox Outgoing", `mailbox "Sent Items"`, `special_use = \Sent`, "").Replace(conf) + "imap_capability = IMAP4rev1 IDLE\n"
	}
	for name, text := range map[string]string{"dovecot.conf": conf, "main.cf": postfixMain, "master.cf": postfixMaster} {
		h.write(name, fill.Replace(text))
	}
	h.dovecot = newDaemon(t, imap, dovecotProgram, "-F", "-c", h.path("dovecot.conf"))
	startPostfix(h.workDir, smtp)
	h.IMAPURL, h.StartTLSURL, h.SMTPURL = "imaps://"+imap, "imap://"+startTLS, "smtp://"+smtp+"?tls=required"
	return h
}

func (h *MailHost) writePasswords(owners string) {
	h.write("passwords", fmt.Sprintf("%s:{PLAIN}%s\n%s:{PLAIN}%s\n", HostOwner, owners, HostFriend, HostPassword))
}

// Login returns the body that connects the owner's mailbox.
func (h *MailHost) Login() J {
	return J{"email": HostOwner, "imap_url": h.IMAPURL, "smtp_url": h.SMTPURL, "password": HostPassword}
}

// Person returns the owner at a mail program. Dovecot asks for no TLS on loopback.
func (h *MailHost) Person() *Person {
	return &Person{t: h.t, addr: strings.TrimPrefix(h.StartTLSURL, "imap://"), user: HostOwner, password: HostPassword}
}

// WhileDown stops Dovecot, which ends its sessions, for as long as change runs.
func (h *MailHost) WhileDown(change func()) {
	h.dovecot.stop()
	// Dovecot would wait minutes for a lock that it held when it was killed.
	for _, lock := range slices.Concat(h.Owner.files("*.lock"), h.Owner.files(".*/*.lock")) {
		Check(h.Owner.t, os.Remove(lock))
	}
	change()
	h.dovecot.start()
}

// ChangePassword gives the owner another password, and ends the sessions that used the old one.
func (h *MailHost) ChangePassword(password string) {
	h.WhileDown(func() { h.writePasswords(password) })
}

// RejectedLogins counts the wrong passwords that Dovecot has been given.
func (h *MailHost) RejectedLogins() int {
	return strings.Count(h.dovecot.log.String(), "Password mismatch")
}
