package cli

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// progress shows downloads: as bars on a terminal, and anywhere else as a line now and then.
type progress struct {
	// log writes above the bars.
	log    *zap.Logger
	report func(imagecache.Progress)
	close  func()
}

func newProgress(out io.Writer) progress {
	if terminalOf(out) == nil {
		log := progressLogger(out)
		return progress{log, imagecache.LogProgress(log), func() {}}
	}
	bars := &progressBars{container: mpb.New(mpb.WithOutput(out), mpb.WithWidth(14)), byName: map[string]*progressBar{}}
	return progress{progressLogger(bars.container), bars.report, bars.close}
}

func progressLogger(out io.Writer) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(zapcore.NewCore(encoder, printableLog(out), zap.InfoLevel))
}

type progressBars struct {
	container *mpb.Progress
	mutex     sync.Mutex
	byName    map[string]*progressBar
}

type progressBar struct {
	*mpb.Bar
	meter imagecache.Meter
	text  atomic.Value
}

func (p *progressBars) report(now imagecache.Progress) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	bar := p.byName[now.Name]
	if bar == nil {
		bar = &progressBar{}
		bar.text.Store("")
		// A bar with no total at first never completes by itself, and so survives a new start.
		bar.Bar = p.container.AddBar(0,
			mpb.PrependDecorators(decor.Name(now.Name, decor.WC{W: 19, C: decor.DindentRight})),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return bar.text.Load().(string) })))
		p.byName[now.Name] = bar
	}
	bar.text.Store(bar.meter.Describe(now, time.Now()))
	bar.SetTotal(now.TotalBytes, false)
	bar.SetCurrent(now.Bytes)
}

func (p *progressBars) close() {
	for _, bar := range p.byName {
		bar.Abort(false)
	}
	p.container.Wait()
}
