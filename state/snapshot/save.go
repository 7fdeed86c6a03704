package snapshot

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events/archive"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/state"
)

// Save stores a view that is at a cursor, and reads it back. at is the time of its last record.
func Save(ctx context.Context, j *journal.Journal, view *state.View, cursor journal.Cursor, at time.Time) (Info, error) {
	info := Info{Cursor: cursor, Time: at, Fold: state.FoldVersion}
	file, err := encode(view, archive.Header{Cluster: j.Cluster(), Epoch: cursor.Epoch, After: cursor.Seq, FoldVersion: info.Fold, Time: at})
	if err == nil {
		err = upload(ctx, j, info, file)
	}
	if err == nil {
		_, err = download(ctx, j, info) // the store compares its SHA-256
	}
	if err != nil {
		return Info{}, fmt.Errorf("save snapshot %s in %s: %w", info.name(), bucket(j), err)
	}
	info.Bytes = int64(len(file))
	return info, nil
}

func encode(view *state.View, header archive.Header) ([]byte, error) {
	var file bytes.Buffer
	w, err := archive.NewWriter(&file, header)
	if err != nil {
		return nil, err
	}
	for object := range view.Objects() {
		if err := w.Object(object); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return file.Bytes(), err
}

func upload(ctx context.Context, j *journal.Journal, info Info, file []byte) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	store, err := j.JetStream().ObjectStore(ctx, bucket(j))
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		store, err = j.JetStream().CreateObjectStore(ctx, jetstream.ObjectStoreConfig{
			Bucket: bucket(j), Description: "Snapshots of Replank's log", Replicas: j.Replicas(),
		})
	}
	if err != nil {
		return err
	}
	text, err := json.Marshal(info)
	if err != nil {
		return err
	}
	_, err = store.Put(ctx, jetstream.ObjectMeta{Name: info.name(), Metadata: map[string]string{infoKey: string(text)}}, bytes.NewReader(file))
	return err
}

// Prune returns what List does, and deletes the other snapshots and the chunks of uploads that died.
func Prune(ctx context.Context, j *journal.Journal) ([]Info, error) {
	// In this order, a snapshot that a rival saves meanwhile is safe.
	objects, err := stored(ctx, j)
	if err != nil {
		return nil, err
	}
	kept, err := List(ctx, j)
	if err != nil {
		return nil, err
	}
	if err := purge(ctx, j, objects, kept); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, fmt.Errorf("delete old snapshots from %s: %w", bucket(j), err)
	}
	return kept, nil
}

// purge works on the bucket's stream, since the store's own Delete leaves a tombstone for good.
func purge(ctx context.Context, j *journal.Journal, objects []*jetstream.ObjectInfo, kept []Info) error {
	stream, strays, err := subjects(ctx, j, ">")
	if err != nil {
		return err
	}
	var doomed []string
	for _, object := range objects {
		if !slices.ContainsFunc(kept, func(i Info) bool { return i.name() == object.Name }) {
			doomed = append(doomed, metaSubject(object), chunkSubject(object))
		}
		delete(strays, metaSubject(object))
		delete(strays, chunkSubject(object))
	}
	for subject := range strays {
		if last, err := stream.GetLastMsgForSubject(ctx, subject); err == nil && time.Since(last.Time) > 2*transferTimeout {
			doomed = append(doomed, subject)
		}
	}
	for _, subject := range doomed {
		if err := stream.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
			return err
		}
	}
	return nil
}

// The layout of a bucket is that of NATS's object store specification, ADR-20.

func chunkSubject(o *jetstream.ObjectInfo) string { return "$O." + o.Bucket + ".C." + o.NUID }

func metaSubject(o *jetstream.ObjectInfo) string {
	return "$O." + o.Bucket + ".M." + base64.URLEncoding.EncodeToString([]byte(o.Name))
}

// subjects counts the bucket's messages on each subject that matches a filter.
func subjects(ctx context.Context, j *journal.Journal, filter string) (jetstream.Stream, map[string]uint64, error) {
	stream, err := j.JetStream().Stream(ctx, "OBJ_"+bucket(j))
	if err != nil {
		return nil, nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(filter))
	if err != nil {
		return nil, nil, err
	}
	return stream, info.State.Subjects, nil
}
