package status

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/metalstrap/metalstrap/internal/host"
)

func metricsHandler(daemon Daemon) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector{daemon},
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector reads the status at each scrape, so that the two can't disagree.
type collector struct{ daemon Daemon }

// Describe sends nothing, as which metrics there are depends on how far the hosts have come.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s, gauge := c.daemon.Status(), gauges(out)
	for _, phase := range []Phase{Starting, Fetching, Provisioning, HandingOff, Done} {
		labels := prometheus.Labels{"phase": string(phase)}
		gauge.send("phase", "1 for the daemon's present phase.", oneIf(s.Phase == phase), labels)
	}
	gauge.send("needs_attention", "1 if the daemon itself has an error or a diagnosis.", oneIf(s.trouble() != ""), nil)
	gauge.sendCounts(s.Hosts)
	for _, image := range s.Images {
		labels := prometheus.Labels{"image": image.Name}
		total := max(0, image.TotalBytes)
		gauge.send("image_fetched_bytes", "How much of the image is in the cache.", float64(image.Bytes), labels)
		gauge.send("image_size_bytes", "The image's size, or 0 while it is unknown.", float64(total), labels)
	}
	for _, h := range s.Hosts {
		gauge.sendHost(h)
		// Hundreds of workers' milestones would be thousands of series.
		if h.Role != host.Worker {
			gauge.sendMilestones(h)
		}
	}
}

type gauges chan<- prometheus.Metric

func (g gauges) sendCounts(hosts []Host) {
	for _, phase := range []host.Phase{
		host.PhasePending, host.PhaseRegistering, host.PhaseInspecting, host.PhaseCleaning,
		host.PhaseDeploying, host.PhaseDeployed, host.PhaseHandedOff, host.PhaseBlocked, host.PhaseLeft,
	} {
		labels := prometheus.Labels{"phase": string(phase)}
		all := count(hosts, func(h Host) bool { return h.Phase == phase })
		workers := count(hosts, func(h Host) bool { return h.Phase == phase && h.Role == host.Worker })
		g.send("hosts", "Control-plane hosts in each phase.", float64(all-workers), labels)
		g.send("workers", "Workers that metalstrap installs, in each phase.", float64(workers), labels)
	}
}

func (g gauges) sendHost(h Host) {
	labels := prometheus.Labels{"host": h.Name}
	troubled, boots := h.Error+h.Diagnosis != "", h.Timeline.Boots()
	g.send("host_info", "Always 1, with the host's role and present phase.", 1,
		prometheus.Labels{"host": h.Name, "role": string(h.Role), "phase": string(h.Phase)})
	g.send("host_phase_start_timestamp_seconds", "When the host entered its phase.", unixSeconds(h.Since), labels)
	g.send("host_needs_attention", "1 if the host is blocked or has a diagnosis.", oneIf(troubled), labels)
	g.send("host_attempt", "The number of the host's present attempt.", float64(h.Attempt), labels)
	g.send("host_boots", "How often the host has loaded the agent's kernel in this attempt.", float64(boots), labels)
}

func (g gauges) sendMilestones(h Host) {
	for _, event := range h.Timeline {
		labels := prometheus.Labels{"host": h.Name, "milestone": string(event.Milestone)}
		g.send("host_milestone_timestamp_seconds", "When the host passed the milestone in this attempt.",
			unixSeconds(event.At), labels)
		if event.Bytes > 0 {
			g.send("host_read_bytes", "How much the host has read for the milestone in this attempt.",
				float64(event.Bytes), labels)
		}
	}
}

func (g gauges) send(name, help string, value float64, labels prometheus.Labels) {
	description := prometheus.NewDesc("metalstrap_"+name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(description, prometheus.GaugeValue, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(description, err)
	}
	g <- metric
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
