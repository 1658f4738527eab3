package codes

import (
	"strings"
	"testing"
)

var findCases = map[string]string{
	"Your verification code is 004821. It expires in 10 minutes.": "004821",
	"482913 is your sign-in code":                                 "482913",
	"G-482913 is your verification code.":                         "482913",
	"Your code: 123 456":                                          "123456",
	"Your code is **123-456**":                                    "123456",
	"Your PIN is 2024":                                            "2024",
	"Enter this code to go on:\n\n4 8 2 9 1 3\n\n© 2026 Example, 10115 Berlin": "482913",
	"Your login code is X7K9QP":                                         "X7K9QP",
	"Your code is a3f9c2.":                                              "a3f9c2",
	"Your device code:\n\nWDJB-MJHT":                                    "WDJB-MJHT",
	"Use 4829 to sign in.":                                              "4829",
	"Verify your address\n\n482913\n\nThanks":                           "482913",
	"Here is your code. It lasts an hour.\n\nX7K9QP\n\nTHANKS":          "X7K9QP",
	"The code for order 551234 is 884213.":                              "884213",
	"The verification code for your account is 884213":                  "884213",
	"Your code for desk1234@example.com is 884213":                      "884213",
	"Order number: 771234\nTotal: $1299.00\nCode: 5566\nCall 555-0100":  "5566",
	"Ihr Bestätigungscode lautet 482913. Bestellnummer: 771234":         "482913",
	"Votre code de vérification est : 482\u00a0913":                     "482913",
	"Tu código de verificación es 4829":                                 "4829",
	"Seu código de acesso é 4829":                                       "4829",
	"Il tuo codice di verifica è 4829":                                  "4829",
	"Je verificatiecode is 4829":                                        "4829",
	"您的验证码是482913，5分钟内有效。":                                              "482913",
	"認証コード：４８２９１３":                                                      "482913",
	"인증번호는 [482913] 입니다":                                                "482913",
	"Your code is 111222. Backup code: 333444. Again, the code: 111222": "111222 333444",

	"Order 482913 ships on 2026-03-09 for 1299 EUR.":                 "",
	"The code was written in 2019 and costs $4999, or 4999.00.":      "",
	"No code? Call +1 415 555 0100, (415) 555-0100 or 030 123456.":   "",
	"Postal code: 94107. Promo code: SAVE20. Error code 5003.":       "",
	"Your code is at https://example.com/482913?c=123456":            "",
	"Code postal : 75001, facture n° 482913":                         "",
	"Your invoice is ready.\n\n482913":                               "",
	"Log in to see your order number:\n\n482913":                     "",
	"The code is READY for review at 12:30 on 09.03.2026, see #4821": "",
}

func TestFind(t *testing.T) {
	for text, want := range findCases {
		if got := Find("", text); strings.Join(got, " ") != want || got == nil {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	if got := Find("4829 is your code", "Welcome."); len(got) != 1 || got[0] != "4829" {
		t.Errorf("in the subject: got %q", got)
	}
}

func FuzzFind(f *testing.F) {
	for text := range findCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Find("", text)
		for _, code := range got {
			if len(got) > MaxCodes || len(code) < 4 || wordEnd(code, 0) != len(code) {
				t.Errorf("got %q", got)
			}
		}
	})
}
