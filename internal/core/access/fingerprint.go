package access

import "context"

// Fingerprint stands for a key that has been presented before. It cannot be presented in its place.
type Fingerprint []byte

// FingerprintOf returns a secret's fingerprint.
func FingerprintOf(secret string) Fingerprint { return Fingerprint(hash(secret)) }

// Recognise checks a key again by its fingerprint. The identity holds no secret.
func (a *Authenticator) Recognise(ctx context.Context, key Fingerprint) (Identity, error) {
	return a.identify(ctx, string(key), "")
}
