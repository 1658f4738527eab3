package codes

import "github.com/postmeter/postmeter/internal/mail/parse/lazy"

// Words are matched in lower case, after full-width forms have been folded.

const (
	codeWord = `(?:codes?\b|c[oó]digo|\bcodice|\bkod|\botp\b|\bpin\b|\btan\b|\b2fa\b|\btoken\b|\bclave\b|` +
		`(?:one.time|temporary) password|einmal(?:passwort|kennwort)|(?:verification|security) number|` +
		`код|验证码|驗證碼|校验码|动态码|确认码|認證碼|安全码|动态密码|コード|認証番号|確認番号|ワンタイムパスワード|인증 ?번호|코드)`
	is       = `(?:\b(?:is|ist|lautet|est|es|luidt)\b|é|è|是|为|為|は|는|은|:|=)`
	opening  = `[ "'“«„「【\[(]*`
	currency = `(?:usd|eur|gbp|chf|jpy|cny|brl|cad|aud|inr)`
)

var (
	linksAndAddresses = lazy.Regexp(`(?:https?://|www\.)[!-;=?-~]+|[\w.+-]+@[\w.-]*\w`)
	sentenceBreak     = lazy.Regexp(`[.!?] |[。!?]|\n\n|[.]\n`)
	abbreviation      = lazy.Regexp(`(?i)\b(?:no|nr|n|tel|tél|ref|réf|núm|num)$`)

	codeWords   = lazy.Regexp(codeWord)
	actionWords = lazy.Regexp(`verif|vérif|sign.?in|log.?in|authenti|confirm your (?:e-?mail|account|address)|` +
		`anmeld|bestätig|connecter|connexion|inloggen|iniciar ses|acced|验证|驗證|認証|인증`)
	directLabel = lazy.Regexp(`(?:` + codeWord + `(?: (?:de|di) [\pL']+)?\)?[ -]*|` + is + `)\s*` + opening + `$`)
	labelAfter  = lazy.Regexp(`^[ "'”»」】\])]*(?:(?:is|as|ist|est|es|é|è|als) (?:your|the|dein|ihr|der|votre|ton|le|tu|su|el|` +
		`o|seu|il|je|jouw|uw|de)\b|是|为|為|は|が|[-—] ваш).{0,50}` + codeWord)
	enterBefore = lazy.Regexp(`\b(?:enter|use|type|sie|gib|saisissez|entrez|introduce|ingresa|digite|insira|inserisci|voer|gebruik):? ` + opening + `$`)

	otherCodes = lazy.Regexp(`(?:zip|post|postal|area|country|dialling|promo|promotion|promotional|discount|coupon|voucher|` +
		`referral|error|status|exit|response|tracking|product|item|booking|order|source|sort|bank|swift|tax|qr|bar|dress|uni|` +
		`gutschein|rabatt|fehler|aktions|kortings|fout)[ -]?codes?\b|` +
		`\b(?:code|c[oó]digo|codice) (?:postale?|promo\w*|fiscale|cliente?|sconto|review|of conduct|d'erreur|` +
		`d[eio] (?:error|erro|errore|réduction|descuento|desconto|suivi|seguimiento|rastreio|rastreamento|pedido|barras|área))|` +
		`(?:エラー|クーポン|商品|バー)コード|промокод`)
	// otherLabel captures the word for "number" and the word for "is", if they are there.
	otherLabel = lazy.Regexp(`(?:\b(?:order|invoice|receipt|ticket|case|account|customer|member|tracking|ref|reference|booking|` +
		`reservation|transaction|request|serial|phone|telephone|mobile|tel|fax|call|call us (?:at|on)|ext|zip|suite|room|box|flight|` +
		`total|amount|balance|price|build|version|port|ending(?: in| with)?|copyright|bestell\w*?|auftrag\w*?|rechnung\w*?|kunden|telefon|plz|` +
		`commande|facture|tél|téléphone|client|dossier|pedido|factura|fatura|teléfono|telefone|cep|ordine|fattura|telefono|` +
		`factuur|klant|telefoon)|订单|訂單|电话|電話|发票|邮编|注文|郵便|請求書|会員|주문|전화)` +
		`[ .-]*((?:number|nummer|numero|número|numéro|no|nr|id|n[°º]|号码?|號碼?|编号|番号|번호)\.?)? *(` + is + `[ :]*)?$`)

	// What makes digits part of a price, a date, a time, a telephone number or an address.
	partOfOtherBefore = lazy.Regexp(`(?:[#$€£¥₹₩№〒©] ?|[+/_\\]|\d[.,:]|\d\) ?|\w[.=]|(?i:\b` + currency + `|n[°º]) ?)$`)
	partOfOtherAfter  = lazy.Regexp(`^(?:[.,:/]\d|[/_\\]|\.[a-z]{2,4}\b|\) ?\d| ?[%$€£¥円元年원]|` +
		`(?i: ?(?:` + currency + `|euros?|dollars?|points|seconds|minutes|hours|users|[kmg]b|km)\b))`)
)
