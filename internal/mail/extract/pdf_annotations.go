package extract

import (
	"cmp"
	"errors"
	"strings"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/postmeter/postmeter/internal/mail/lex"
)

// readAnnotations returns a line for each filled form field and each comment of a page, which its
// own text leaves out.
func (e *pdfEngine) readAnnotations(page requests.Page) (string, error) {
	count, err := e.instance.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: page})
	if err != nil {
		return "", err
	}
	var lines strings.Builder
	for index := 0; index < count.Count && lines.Len() <= MaxTextBytes; index++ {
		opened, err := e.instance.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: page, Index: index})
		if err != nil {
			continue // the list may have holes
		}
		label, value, err := e.readAnnotation(opened.Annotation)
		_, closeErr := e.instance.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: opened.Annotation})
		if err := errors.Join(err, closeErr); err != nil {
			return "", err
		}
		if value != "" {
			lines.WriteString("\n" + label + ": " + value)
		}
	}
	return lines.String(), nil
}

func (e *pdfEngine) readAnnotation(annotation references.FPDF_ANNOTATION) (label, value string, err error) {
	subtype, err := e.instance.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: annotation})
	if err != nil {
		return "", "", err
	}
	entry := func(key string) string {
		got, err := e.instance.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: annotation, Key: key})
		if err != nil {
			return ""
		}
		return lex.Squeeze(got.Value)
	}
	// The keys are those of ISO 32000-1 sections 12.5.2 and 12.7.3.1.
	switch subtype.Subtype {
	case enums.FPDF_ANNOT_SUBTYPE_WIDGET:
		return cmp.Or(entry("TU"), entry("T"), "Field"), entry("V"), nil
	case enums.FPDF_ANNOT_SUBTYPE_TEXT, enums.FPDF_ANNOT_SUBTYPE_FREETEXT, enums.FPDF_ANNOT_SUBTYPE_HIGHLIGHT:
		return "Comment", entry("Contents"), nil
	default:
		return "", "", nil
	}
}
