// Package snapshot gives the offline commands the facts of one moment, from
// files or from a live cluster. Both ways give the same facts for the same objects.
package snapshot

import (
	"cmp"
	"context"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/catalog"
	"github.com/replank/replank/ingest/cluster"
	"github.com/replank/replank/ingest/files"
	"github.com/replank/replank/ingest/trim"
)

// Options says where the facts come from.
type Options struct {
	// Files are files, folders, or "-" for Stdin. With none, the cluster is listed.
	Files []string
	Stdin io.Reader
	// Config is called only if the cluster is listed.
	Config func() (*rest.Config, error)
	// Catalog is a file of instance types. The default is the built-in EC2 catalog.
	Catalog string
	// NoForecast leaves out the notes that matter only to one: absent nodes, and the prices.
	NoForecast bool
}

// Snapshot is a cluster at one moment.
type Snapshot struct {
	// Facts are in order of kind, then key. There is no Source among them.
	Facts []events.Fact
	// Notes say where an absent kind or an estimated price may change an answer.
	Notes []string
}

// Load reads the facts. It writes nothing to a cluster, and never calls AWS.
// Manifests with no nodes, claims or running pods load; a dump that lacks only some of those does not.
func Load(ctx context.Context, options Options) (*Snapshot, error) {
	types, err := catalog.Open(options.Catalog)
	if err != nil {
		return nil, err
	}
	read := list
	if len(options.Files) > 0 {
		read = readFiles
	}
	objects, notes, err := read(ctx, options)
	if err != nil {
		return nil, err
	}

	snapshot := &Snapshot{Facts: make([]events.Fact, 0, len(objects))}
	var fleet catalog.Cluster
	for _, object := range objects {
		fleet.Add(object)
		if object.Fact != nil && object.Class == nil {
			snapshot.Facts = append(snapshot.Facts, object.Fact)
		}
	}
	entries := types.Entries(&fleet)
	for _, entry := range entries {
		snapshot.Facts = append(snapshot.Facts, entry.Class)
		for _, t := range entry.Types {
			snapshot.Facts = append(snapshot.Facts, t)
		}
	}
	slices.SortFunc(snapshot.Facts, func(x, y events.Fact) int {
		a, b := x.Ref(), y.Ref()
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Key, b.Key))
	})
	snapshot.Notes = slices.Concat(notes, catalogNotes(entries, options.Catalog == "" && !options.NoForecast))
	return snapshot, nil
}

func readFiles(ctx context.Context, options Options) ([]trim.Object, []string, error) {
	contents, err := files.Read(ctx, options.Files, options.Stdin)
	if err != nil {
		return nil, nil, err
	}
	stock := takeStock(contents.Objects)
	if err := stock.check(); err != nil {
		return nil, nil, err
	}
	return contents.Objects, stock.notes(contents.Skipped, options.NoForecast), nil
}

func list(ctx context.Context, options Options) ([]trim.Object, []string, error) {
	var config *rest.Config
	if options.Config != nil {
		var err error
		if config, err = options.Config(); err != nil {
			return nil, nil, err
		}
	}
	client, err := cluster.New(config)
	if err != nil {
		return nil, nil, err
	}
	kinds, err := client.Check(ctx, cluster.Once)
	if err != nil {
		return nil, nil, err
	}
	lists := make([][]trim.Object, len(kinds))
	group, ctx := errgroup.WithContext(ctx)
	for i, kind := range kinds {
		group.Go(func() (err error) {
			lists[i], _, err = client.List(ctx, kind, "")
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	return slices.Concat(lists...), nil, nil
}
