package cluster

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const pollInterval = 20 * time.Millisecond

// HostWatch follows the BareMetalHosts.
type HostWatch struct {
	cluster *Cluster
	seen    func(Record)
	// revision is etcd's, which every resourceVersion counts in.
	revision atomic.Int64
	cancel   context.CancelFunc
	done     chan struct{}
}

// WatchHosts calls seen, at once and in order, with every version of a host that is written from now on.
// The CRD may come later. Stop the watch before the cluster.
func (c *Cluster) WatchHosts(ctx context.Context, seen func(Record)) (*HostWatch, error) {
	now, err := c.Resource(namespaces).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	w := &HostWatch{cluster: c, seen: seen, cancel: cancel, done: make(chan struct{})}
	w.revision.Store(revision(now.GetResourceVersion()))
	go func() {
		defer close(w.done)
		wait.UntilWithContext(ctx, w.follow, pollInterval)
	}()
	return w, nil
}

// follow resumes after the last version seen. If it can't, Stop says so.
func (w *HostWatch) follow(ctx context.Context) {
	from := metav1.ListOptions{ResourceVersion: strconv.FormatInt(w.revision.Load(), 10)}
	events, err := w.cluster.Resource(Hosts).Watch(ctx, from)
	if err != nil {
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		record, ok := event.Object.(*Record)
		if !ok || event.Type == watch.Error {
			return
		}
		if event.Type != watch.Deleted {
			w.seen(*record)
		}
		w.revision.Store(revision(record.GetResourceVersion()))
	}
}

// Stop waits until every version written so far has been seen, and ends the watch.
func (w *HostWatch) Stop() error {
	defer func() {
		w.cancel()
		<-w.done
	}()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	hosts, err := w.cluster.List(ctx, Hosts)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	var newest int64
	for _, host := range hosts {
		newest = max(newest, revision(host.GetResourceVersion()))
	}
	caughtUp := func(context.Context) (bool, error) { return w.revision.Load() >= newest, nil }
	if wait.PollUntilContextCancel(ctx, pollInterval, true, caughtUp) != nil {
		return errors.New("the watch never caught up with the hosts")
	}
	return nil
}

func revision(resourceVersion string) int64 {
	number, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return number
}
