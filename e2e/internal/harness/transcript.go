package harness

import (
	"regexp"
	"strconv"
	"strings"
)

var consoleBlock = regexp.MustCompile("(?s)```console(\n.*?)\n```")

// A Step is one command of a page, and what the page says of it.
type Step struct {
	Line, Output string
	Code         int
}

// Transcript reads a page's console blocks. A command starts with "$ ", and ends with
// "# exits N" unless it succeeds. The lines after it are its output.
func Transcript(page string) (steps []Step) {
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for _, step := range strings.Split(block[1], "\n$ ")[1:] {
			line, output, _ := strings.Cut(step, "\n")
			line, exit, _ := strings.Cut(line, "# exits ")
			code, _ := strconv.Atoi(exit) // 0 if there is none
			steps = append(steps, Step{line, output, code})
		}
	}
	return steps
}
