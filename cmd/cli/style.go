package cli

import (
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/term"
)

// style is the parameter of a terminal's "select graphic rendition".
type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// terminalSize is zero unless out is a terminal that can move its cursor.
func terminalSize(out io.Writer) (width, height int) {
	if file, isFile := out.(*os.File); isFile && os.Getenv("TERM") != "dumb" {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil {
			return width, height
		}
	}
	return 0, 0
}

// colourful follows https://no-color.org.
func colourful(out io.Writer) bool {
	width, _ := terminalSize(out)
	return width > 0 && os.Getenv("NO_COLOR") == ""
}

var bareWord = regexp.MustCompile(`^[A-Za-z0-9_./:=@,+-]+$`)

// shellWord makes text one word of a POSIX shell's command line.
func shellWord(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
