package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// trustedDir holds the certificate of the relays and mail hosts, which is the only one that servers trust.
var trustedDir string

// trustOneCertificate writes that certificate, and has this process and its children trust it.
func trustOneCertificate() (err error) {
	if trustedDir, err = os.MkdirTemp("", "postmeter-certificate-"); err != nil {
		return err
	}
	certFile, _ := certificateFiles(trustedDir)
	return errors.Join(writeCertificate(trustedDir, "relay"), os.Setenv("SSL_CERT_FILE", certFile))
}

func certificateFiles(dir string) (certFile, keyFile string) {
	return filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
}

// WriteCertificate writes a self-signed certificate for 127.0.0.1, and its key, into a folder.
func WriteCertificate(t testing.TB, dir, commonName string) (certFile, keyFile string) {
	Check(t, writeCertificate(dir, commonName))
	return certificateFiles(dir)
}

func writeCertificate(dir, commonName string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: commonName}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	certFile, keyFile := certificateFiles(dir)
	return errors.Join(
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600),
	)
}
