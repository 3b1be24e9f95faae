package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The benchmark rewrites what lies between these lines of the page.
const (
	beginMark = "<!-- Written by `make bench`, from here -->\n"
	endMark   = "<!-- to here. -->\n"
)

// publish prints the targets, draws the chart, and puts the first table in the page.
func publish(r *results, docs string) error {
	path := filepath.Join(docs, "performance.md")
	page, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, rest, _ := strings.Cut(string(page), beginMark)
	_, after, _ := strings.Cut(rest, endMark)
	fmt.Print(pageTable(r), "\n", guardedTable(r), "\n", failoverTable(r), "\n", lifecycleTable(r))
	sections := []string{pageTable(r), provenance(r), "![Wall time of both tools with no guest step, beside the floor](performance.svg)\n"}
	return errors.Join(
		os.WriteFile(path, []byte(before+beginMark+"\n"+strings.Join(sections, "\n")+"\n"+endMark+after), 0o644),
		os.WriteFile(filepath.Join(docs, "performance.svg"), []byte(chart(r)), 0o644),
	)
}

func provenance(r *results) string {
	tools := r.Pulumi + " alone"
	if r.Peer != "" {
		tools = r.Pulumi + " and " + r.Peer
	}
	return fmt.Sprintf("Measured on %s with %s, on %s. The load average was %s, and %s at most.\n",
		r.Date, tools, r.Hardware, number("%.1f", mean(r.Commands, load)), number("%.1f", highest(r.Commands, load)))
}

func table(header []string, rows [][]string) string {
	var text strings.Builder
	for _, cells := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows) {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
	}
	return text.String()
}
