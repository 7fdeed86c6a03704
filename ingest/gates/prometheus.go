package gates

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/replank/replank/events"
)

const (
	queryTimeout = 20 * time.Second
	// maxProblem bounds the text that a server can put in the log.
	maxProblem = 512
)

// prometheus has no api if no address was given.
type prometheus struct{ api promv1.API }

func newPrometheus(address string) (*prometheus, error) {
	if address == "" {
		return &prometheus{}, nil
	}
	// The address may hold a password, so no message repeats it.
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the Prometheus address is not a URL such as http://prometheus.monitoring:9090")
	}
	client, err := api.NewClient(api.Config{Address: address})
	if err != nil {
		return nil, err
	}
	return &prometheus{promv1.NewAPI(client)}, nil
}

func (p *prometheus) ask(ctx context.Context, gate Gate) *events.GateResult {
	result := &events.GateResult{Policy: gate.Policy, Name: gate.Name, Query: gate.Query, Checked: time.Now().UTC()}
	var err error
	if result.Passed, err = p.query(ctx, gate.Query); err != nil {
		problem := err.Error()
		result.Problem = strings.ToValidUTF8(problem[:min(len(problem), maxProblem)], "")
	}
	return result
}

func (p *prometheus) query(ctx context.Context, query string) (passed bool, err error) {
	if p.api == nil {
		return false, errors.New("no Prometheus is configured; pass its URL to `replank run --prometheus`, or remove the gate")
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	value, _, err := p.api.Query(ctx, query, time.Time{})
	if request, ok := errors.AsType[*url.Error](err); ok {
		return false, fmt.Errorf("cannot reach Prometheus: %w; check its URL", request.Err)
	} else if err != nil {
		return false, fmt.Errorf("the query failed: %w; try it in Prometheus", err)
	}
	return verdict(value)
}

// verdict passes a result with at least one sample and no zero. A comparison
// that is false returns no sample, so none is a verdict and not a problem.
func verdict(value model.Value) (passed bool, err error) {
	var samples model.Vector
	switch value := value.(type) {
	case model.Vector:
		samples = value
	case *model.Scalar:
		samples = model.Vector{{Value: value.Value}}
	default:
		return false, errors.New("the query must return an instant vector or a scalar")
	}
	for _, sample := range samples {
		switch {
		case sample == nil || sample.Histogram != nil || math.IsNaN(float64(sample.Value)):
			err = errors.New("the query returned a sample that is not a number; guard it against division by zero")
		case sample.Value == 0:
			return false, nil
		}
	}
	return len(samples) > 0 && err == nil, err
}
