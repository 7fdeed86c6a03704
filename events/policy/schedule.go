package policy

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // time zones must work in an image that has no zone files

	"github.com/robfig/cron/v3"
)

// Schedule is a recurring span of time: it is active from each hit of a cron
// line until a duration has elapsed.
//
// The line is read on the wall clock of a zone. When clocks go forward, a hit
// in the skipped hour comes as much later as the clock jumped; when they go
// back, a hit in the repeated hour comes once, the first time.
type Schedule struct {
	cron     cron.Schedule
	duration time.Duration
	zone     *time.Location
}

// maxClockChange bounds how far a zone's clock jumps.
const maxClockChange = 2 * time.Hour

// ParseSchedule's errors begin with the name of the field at fault.
func ParseSchedule(line Cron, duration Duration, timeZone string) (*Schedule, error) {
	text := strings.TrimSpace(string(line))
	if strings.HasPrefix(text, "@every") || strings.Contains(text, "TZ=") {
		return nil, fmt.Errorf("schedule: %q is not five cron fields or a macro such as @daily", line)
	}
	parsed, err := cron.ParseStandard("TZ=UTC " + text)
	if err != nil {
		return nil, fmt.Errorf("schedule: %q: %w", line, err)
	}
	if parsed.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("schedule: %q names a date that never comes", line)
	}
	length, err := duration.parse()
	if err != nil {
		return nil, fmt.Errorf("duration: %w", err)
	}
	if length == 0 {
		return nil, errors.New("duration: a schedule needs one longer than zero, such as 8h")
	}
	zone, err := time.LoadLocation(timeZone)
	if err != nil || timeZone == "Local" {
		return nil, fmt.Errorf("timeZone: %q is not an IANA name such as Europe/Berlin", timeZone)
	}
	return &Schedule{cron: parsed, duration: length, zone: zone}, nil
}

// ParsePodWindow reads the value of a pod's window annotation: "CRON; DURATION[; TIME ZONE]".
func ParsePodWindow(value string) (*Schedule, error) {
	line, rest, _ := strings.Cut(value, ";")
	duration, zone, _ := strings.Cut(rest, ";")
	return ParseSchedule(Cron(line), Duration(strings.TrimSpace(duration)), strings.TrimSpace(zone))
}

// At reports whether the schedule is active at t, and a later time until which that surely holds.
func (s *Schedule) At(t time.Time) (active bool, until time.Time) {
	hit := s.firstAfter(t.Add(-s.duration))
	if hit.After(t) {
		return false, hit
	}
	// A later hit may have prolonged the span; asking again at its end finds that.
	return true, hit.Add(s.duration)
}

func (s *Schedule) firstAfter(t time.Time) time.Time {
	if s.zone == time.UTC {
		return s.cron.Next(t.UTC())
	}
	// Near a clock change, wall-clock order is not the order of instants, so
	// every hit within reach of the change is a candidate.
	_, before := t.Add(-maxClockChange).In(s.zone).Zone()
	_, after := t.Add(maxClockChange).In(s.zone).Zone()
	var first time.Time
	for wall := s.cron.Next(t.UTC().Add(seconds(min(before, after)))); !wall.IsZero(); wall = s.cron.Next(wall) {
		hit, skipped := s.instant(wall)
		if hit.After(t) && (first.IsZero() || hit.Before(first)) {
			first = hit
		}
		if hit.After(t) && !skipped {
			break
		}
	}
	return first
}

// instant turns a wall-clock reading, written as UTC, into the moment that it names.
func (s *Schedule) instant(wall time.Time) (hit time.Time, skipped bool) {
	_, before := wall.Add(-24 * time.Hour).In(s.zone).Zone()
	_, after := wall.Add(24 * time.Hour).In(s.zone).Zone()
	for _, offset := range []int{before, after} {
		hit = wall.Add(-seconds(offset))
		if _, actual := hit.In(s.zone).Zone(); actual == offset {
			return hit, false
		}
	}
	return wall.Add(-seconds(before)), true
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
