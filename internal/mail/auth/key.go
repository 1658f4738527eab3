package auth

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const keyBits = 2048 // RFC 8301 section 3.2

// Key is a DKIM signing key. It is safe for concurrent use.
type Key struct {
	private *rsa.PrivateKey
	der     []byte
	public  string // the value of the record's p= tag
}

// NewKey generates a key.
func NewKey() (*Key, error) {
	private, err := rsa.GenerateKey(rand.Reader, keyBits)
	if err != nil {
		return nil, fmt.Errorf("generate DKIM key: %w", err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, fmt.Errorf("encode DKIM key: %w", err)
	}
	return ParseKey(der)
}

// ParseKey reads what Marshal wrote.
func ParseKey(der []byte) (*Key, error) {
	parsed, err := x509.ParsePKCS8PrivateKey(der) // validates and precomputes
	if err != nil {
		return nil, fmt.Errorf("read DKIM key: %w", err)
	}
	private, ok := parsed.(*rsa.PrivateKey)
	if !ok || private.N.BitLen() != keyBits {
		return nil, fmt.Errorf("read DKIM key: it is not RSA-%d", keyBits)
	}
	public, err := x509.MarshalPKIXPublicKey(&private.PublicKey)
	if err != nil {
		return nil, fmt.Errorf("encode DKIM public key: %w", err)
	}
	return &Key{private: private, der: bytes.Clone(der), public: base64.StdEncoding.EncodeToString(public)}, nil
}

// Marshal returns the private key as unencrypted PKCS #8 DER.
func (k *Key) Marshal() []byte {
	return bytes.Clone(k.der)
}

// Record returns the TXT record to publish at selector._domainkey.domain. It is longer than the
// 255 bytes of one DNS string, so a zone file must split it.
func (k *Key) Record() string {
	return "v=DKIM1; k=rsa; p=" + k.public
}

// Matches reports whether a TXT record publishes this key for email (RFC 6376 section 3.6.1).
// Spacing, tag order, and the quotes and escapes of a zone file make no difference.
func (k *Key) Matches(txtRecord string) bool {
	bare := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune(`"'“”\()`, r) {
			return -1
		}
		return r
	}, txtRecord)
	seen := map[string]bool{}
	for name, value := range tags(bare) {
		if seen[name] || !k.allowsTag(name, value) {
			return false
		}
		seen[name] = true
	}
	return seen["p"]
}

func (k *Key) allowsTag(name, value string) bool {
	lists := func(item string) bool { return slices.Contains(strings.Split(value, ":"), item) }
	switch name {
	case "p":
		return value == k.public
	case "v":
		return value == "DKIM1"
	case "k":
		return value == "rsa"
	case "h":
		return lists("sha256")
	case "s":
		return lists("email") || lists("*")
	default:
		return true
	}
}
