package history

import "github.com/postmeter/postmeter/internal/mail/parse/lazy"

// The wording of mail programs in English, German, French, Spanish, Portuguese, Italian, Dutch,
// Chinese and Japanese.

const (
	subjectTag = `(?i)^\s*(?:\[[^\]]{1,40}\]\s*)*`
	colon      = `[\s\x{a0}]*[:：]`
	wrote      = `(?:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|geschreven)`
	wroteInCJK = `(?:写道|寫道|書きました|のメール|のメッセージ)`
	date       = `\d{1,4} ?[-/.年] ?\d{1,2} ?[-/.月] ?\d{1,4}`
)

var (
	replySubject   = lazy.Regexp(subjectTag + `(?:re|aw|antw|antwort|res|r|rif|回复|回覆|答复|返信)(?:\[\d+\])?` + colon)
	forwardSubject = lazy.Regexp(subjectTag + `(?:fwd?|wg|tr|rv|enc|i|doorst|转发|轉寄|轉發|転送)` + colon)

	datedAttribution = lazy.Regexp(`^(?:` +
		`(?:On|Am|Le|El|Em|No dia|A|Às|Il|Op) .*\d.*\b` + wrote + `(?: .*)?` +
		`|(?:在 ?|At )?` + date + `.*(?:` + wroteInCJK + `|wrote|@.*>)` +
		`|.+ ?[于於] ?\d{4}.*` + wroteInCJK +
		`|.+ ` + wrote + ` (?:on|am|le|el|em|il|op) .*\d.*` +
		`) ?[:：]$`)
	undatedAttribution = lazy.Regexp(`^[^:]{1,120}(?: ` + wrote + `|` + wroteInCJK + `) ?[:：]$`)
	clockTime          = lazy.Regexp(`\d[:h]\d\d`)
	yearOrTime         = lazy.Regexp(`\d[:h]\d\d|\d{4}|` + date)

	originalMessage = lazy.Regexp(`(?i)^(?:original message|original|reply message|ursprüngliche nachricht|` +
		`original-?nachricht|message d['’]origine|message original|mensaje original|mensagem original|` +
		`messaggio originale|oorspronkelijk bericht|origineel bericht|原始邮件|邮件原件|原始郵件|回复的原邮件|元のメッセージ)$`)
	forwardedMessage = lazy.Regexp(`(?i)^(?:forwarded message|weitergeleitete nachricht|message transféré|` +
		`mensaje reenviado|mensagem (?:encaminhada|reencaminhada)|messaggio inoltrato|doorgestuurd bericht|` +
		`转发的?邮件|已?转发的?消息|轉寄的?郵件|転送(?:された)?メッセージ)`)
	beginForwarded = lazy.Regexp(`(?i)^(?:begin forwarded message|anfang der weitergeleiteten nachricht|` +
		`début du message (?:réexpédié|transféré)|inicio del mensaje reenviado|início da mensagem (?:re)?encaminhada|` +
		`inizio messaggio inoltrato|begin doorgestuurd bericht|下面是被转发的邮件|転送されたメッセージ)` + colon + `$`)

	answersBelow = lazy.Regexp(`(?i)\b(?:answer|comment|repl[iy]|respon[sd]|antwo|kommentar|répons|respuesta|` +
		`comentari|respost|rispost|opmerking)[^.!?\n]{0,40}\b(?:in-?line|below|in (?:red|blue|green|bold)|unten|im text|` +
		`ci-dessous|en rouge|abajo|en rojo|abaixo|sotto|in rosso|hieronder|in het rood)\b|\bsee in-?line\b|インライン|回复见下`)
)

// label is a set of the fields in a block of quoted headers.
type label int

const (
	fromLabel label = 1 << iota
	dateLabel
	toLabel
	subjectLabel
	otherLabel
)

// labelNamed takes a name in lower case and without spaces.
func labelNamed(name string) label {
	switch name {
	case "from", "von", "de", "da", "van", "发件人", "寄件者", "寄件人", "差出人", "送信者":
		return fromLabel
	case "sent", "date", "gesendet", "datum", "envoyé", "envoyéle", "enviado", "enviadoel", "enviada", "enviadaem",
		"enviadoem", "enviados", "fecha", "data", "inviato", "verzonden", "发送时间", "发送日期", "日期", "时间",
		"寄件日期", "傳送時間", "送信日時", "日時", "日付":
		return dateLabel
	case "to", "an", "à", "a", "pour", "para", "aan", "收件人", "收件者", "宛先":
		return toLabel
	case "subject", "betreff", "objet", "sujet", "asunto", "assunto", "oggetto", "onderwerp", "主题", "主旨", "件名":
		return subjectLabel
	case "cc", "bcc", "kopie", "reply-to", "importance", "抄送", "副本":
		return otherLabel
	}
	return 0
}
