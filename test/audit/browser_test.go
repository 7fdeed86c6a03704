//go:build browser

package audit

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/replank/replank/cmd/report"
	"github.com/replank/replank/events"
	"github.com/replank/replank/state/past"
)

var screenshots = flag.String("screenshots", "", "keep a picture of each page in this folder")

// A tab shows one report in headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, path string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1440, 900), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopBrowser(); cancel() })
	p := tab{t, ctx}
	p.do(chromedp.Navigate("about:blank"))
	began := time.Now()
	p.do(chromedp.Navigate("file://"+path), chromedp.WaitReady(chromedp.CSS("body[data-ready]")))
	t.Log("the page loaded in", time.Since(began))
	return p
}

func (p tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	must(p.t, chromedp.Do(p.ctx, actions...))
}

func get[T any](p tab, action chromedp.Action[T]) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, action)
	must(p.t, err)
	return result
}

func (p tab) eval(script string) string {
	return get(p, chromedp.Evaluate[string]("String("+script+")"))
}

func (p tab) text(id string) string {
	return p.eval(fmt.Sprintf("document.getElementById(%q).textContent", id))
}

func (p tab) click(id string, x, y float64) {
	p.t.Helper()
	corner := get(p, chromedp.Evaluate[[2]float64](fmt.Sprintf("(r => [r.x, r.y])(document.getElementById(%q).getBoundingClientRect())", id)))
	p.do(chromedp.MouseClickXY(corner[0]+x, corner[1]+y))
}

func (p tab) search(text string) { p.do(chromedp.SendKeys(chromedp.CSS("#filter"), text+"\r")) }

func (p tab) shoot(name string) {
	if *screenshots != "" {
		picture := get(p, chromedp.CaptureScreenshot())
		must(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}

func draw(t *testing.T, r *run) tab {
	path := filepath.Join(t.TempDir(), "page.html")
	replank(t, "report", path, "--rollout", "general", "--log", save(t, r.packs))
	return openTab(t, path)
}

func TestPageGivesTheReasonBehindAClick(t *testing.T) {
	r := newRun(t, setup{seed: 1, pods: 60, policy: `budgets: [{nodes: "25%"}], rollout: {canary: {nodes: "1", soak: 2m}}`}).roll()
	p := draw(t, r)
	contains(t, p.text("figures"), fmt.Sprint("Evictions", r.Forecast().Summary.Evictions), fmt.Sprintf("$%.2f/h", r.Forecast().Summary.CostAfter))
	p.click("lanes", 50, 9)
	contains(t, p.text("detail"), "LaunchOrdered", "ImageChanged")
	p.click("charts", 600, 120)
	contains(t, p.text("detail"), "replicas Ready")
	drain, _ := find[*events.DrainAdmitted](t, r.packs)
	p.click("lanes", 50, 18*5+9)
	p.shoot("rollout")
	eviction, _ := find[*events.PodEvicted](t, r.packs)
	p.search(eviction.Pod)
	contains(t, p.text("detail"), "Evicted from "+drain.Node, drain.Limits, "ImageChanged")
	if got := p.eval("performance.getEntriesByType('resource').length"); got != "0" {
		t.Errorf("the page asked for %s resources", got)
	}
}

func TestPageShowsAHaltAndKeepsTextAsText(t *testing.T) {
	const markup = `</script><img src=x onerror="document.title='ran'">`
	r := badRollout(t)
	halt, _ := find[*events.RolloutHalted](t, r.packs)
	halt.Message += markup
	p := draw(t, r)
	p.shoot("halt")
	contains(t, p.text("detail"), "RolloutHalted", markup, " fails")
	if got := p.eval("document.images.length + document.title"); !strings.HasPrefix(got, "0Rollout") {
		t.Errorf("the markup took effect: %s", got)
	}
}

func TestPageOfFiveThousandNodes(t *testing.T) {
	r, err := past.Open(t.Context(), day{foldRecords}, past.Point{})
	must(t, err)
	defer r.Close()
	builder := report.NewBuilder(r.View, report.Options{Title: "5,000 nodes"})
	for pack := range r.Until(past.End) {
		builder.Pack(pack)
	}
	var page strings.Builder
	must(t, builder.Write(&page))
	path := filepath.Join(t.TempDir(), "page.html")
	must(t, os.WriteFile(path, []byte(page.String()), 0o600))
	p := openTab(t, path)
	p.shoot("large")
	t.Logf("%d MB; %s; %s", page.Len()/1e6, p.text("count"), p.text("figures"))
	began := time.Now()
	p.click("lanes", 600, 100)
	contains(t, p.text("detail"), "This node")
	t.Log("a click took", time.Since(began))
	p.search("old-4321")
	contains(t, p.text("detail"), "old-4321", "DrainAdmitted", "Pods that left (30)")
}
