package auth

import "testing"

func TestKeySurvivesStorage(t *testing.T) {
	key := newKey(t)
	if parsed, err := ParseKey(key.Marshal()); err != nil || parsed.Record() != key.Record() {
		t.Errorf("read another key (%v)", err)
	}
	if _, err := ParseKey(key.Marshal()[:100]); err == nil {
		t.Error("read a truncated key")
	}
}

func TestMatches(t *testing.T) {
	key := newKey(t)
	record, p := key.Record(), "p="+key.public
	for text, want := range map[string]bool{
		record: true,
		p:      true,
		`"` + record[:255] + `" "` + record[255:] + `"`: true,
		p + " ;\tk = rsa;v=DKIM1;":                      true,
		`v=DKIM1\; h=sha1:sha256\; s=email\; ` + p:      true,
		"":                    false,
		"v=DKIM1; p=":         false,
		record[:255]:          false,
		newKey(t).Record():    false,
		"k=ed25519; " + p:     false,
		"h=sha1; " + p:        false,
		"s=other; " + p:       false,
		record + ";" + record: false,
	} {
		if key.Matches(text) != want {
			t.Errorf("Matches(%q) is not %v", text, want)
		}
	}
}

func TestSignRefuses(t *testing.T) {
	key := newKey(t)
	for _, test := range []struct{ raw, domain, selector string }{
		{plainMessage, "example.com; l=0", "s1"},
		{plainMessage, "example.com", "s1\r\nBcc: x"},
		{plainMessage, "example.com", ""},
		{"", "example.com", "s1"},
	} {
		if _, err := key.Sign([]byte(test.raw), test.domain, test.selector); err == nil {
			t.Errorf("signed %q", test)
		}
	}
}
