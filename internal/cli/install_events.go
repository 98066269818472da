package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/process"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

// printsEvents is the annotation of a command whose --json is one event a line.
const printsEvents = "events"

// fields are those of an event, besides its time and kind.
type fields = map[string]any

func writeEvent(out io.Writer, kind string, event fields) error {
	event["time"], event["event"] = time.Now(), kind
	line, err := json.Marshal(event)
	if err == nil {
		_, err = fmt.Fprintln(out, status.Printable(string(line)))
	}
	return err
}

func errorEvent(err error) fields { return fields{"error": status.Printable(err.Error())} }

// installEvents prints one JSON object a line. The last is always of the kind "done" or "error".
type installEvents struct {
	confirmation
	// mutex guards out, as downloads report from goroutines of their own.
	mutex   sync.Mutex
	out     io.Writer
	changes status.Changes
	// waiting is the last thing said of a daemon that doesn't answer.
	waiting *string
}

func (e *installEvents) print(kind string, event fields) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return writeEvent(e.out, kind, event)
}

func (e *installEvents) Begin(stage usecase.Stage) {
	_ = e.print("stage-began", fields{"stage": stage})
}

func (e *installEvents) End(took usecase.StageTime) {
	_ = e.print("stage-ended", fields{"stage": took.Stage, "seconds": took.Seconds})
}

func (e *installEvents) Say(text string) { _ = e.print("message", fields{"message": text}) }

func (e *installEvents) Findings(findings []finding.Finding) {
	_ = e.print("findings", fields{"findings": findings})
}

func (e *installEvents) Confirm(plan usecase.InstallPlan) error {
	if err := e.print("plan", fields{"plan": plan}); err != nil {
		return err
	}
	return e.confirm(nil, describeInstallPlan(plan), overwriteQuestion)
}

func (e *installEvents) Update(current status.Status) error {
	e.waiting = nil
	if e.changes.News(current) == "" {
		return nil
	}
	return e.print("status", fields{"status": current})
}

func (e *installEvents) Settled(last status.Status) error { return e.Update(last) }

func (e *installEvents) Unreachable(reason error, advice string) {
	if e.waiting == nil || *e.waiting != advice {
		_ = e.print("unreachable", fields{"message": reason.Error(), "advice": advice})
	}
	e.waiting = &advice
}

func (e *installEvents) downloads() usecase.Downloads {
	log := progressLogger(&process.Lines{Each: e.Say})
	return usecase.Downloads{Log: log, Report: imagecache.LogProgress(log), Close: func() {}}
}

func (e *installEvents) finish(result usecase.InstallResult, failure error) error {
	if failure == nil {
		return e.print("done", fields{"result": result})
	}
	event := errorEvent(failure)
	event["stages"] = append([]usecase.StageTime{}, result.Stages...)
	return e.print("error", event)
}
