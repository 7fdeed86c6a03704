package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/outlet"
)

// These files in the data folder each hold a journal.Address of the running server.
const (
	// AddressFile gives every right over the log.
	AddressFile = "nats.json"
	// SubscriberFile gives the public events and nothing else.
	SubscriberFile = "subscriber.json"
)

type users struct{ owner, mirror, subscriber journal.Address }

// loadUsers keeps the passwords that have been handed out.
func loadUsers(dir string) users {
	user := func(name, file string) journal.Address {
		if before, err := read(dir, file); err == nil && before.Password != "" {
			return journal.Address{User: name, Password: before.Password}
		}
		return journal.Address{User: name, Password: rand.Text()}
	}
	return users{
		owner:      user("replank", AddressFile),
		subscriber: user("subscriber", SubscriberFile),
		mirror:     journal.Address{User: "mirror", Password: rand.Text()},
	}
}

// The subscribers' account can ask the log's for one thing: a consumer of the public events.
const accountsConfig = `accounts {
  REPLANK {
    jetstream: enabled
    users: [{user: replank, password: %[1]q}]
    exports: [
      {service: "$JS.API.CONSUMER.CREATE.%[4]s", accounts: [SUBSCRIBERS]}
      {service: "$JS.FC.>", accounts: [SUBSCRIBERS]}
      {stream: "%[6]s.>", accounts: [SUBSCRIBERS]}
    ]
  }
  SUBSCRIBERS {
    jetstream: enabled
    users: [
      {user: mirror, password: %[2]q}
      {user: subscriber, password: %[3]q, permissions: {
        publish: ["$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.LIST", "$JS.API.STREAM.INFO.*",
                  "$JS.API.STREAM.MSG.GET.*", "$JS.API.CONSUMER.>", "$JS.ACK.>"]
        subscribe: ["_INBOX.>", "replank.*.events.>"]
      }}
    ]
    imports: [
      {service: {account: REPLANK, subject: "$JS.API.CONSUMER.CREATE.%[4]s"}, to: "%[5]s.CONSUMER.CREATE.%[4]s"}
      {service: {account: REPLANK, subject: "$JS.FC.>"}}
      {stream: {account: REPLANK, subject: "%[6]s.>"}}
    ]
  }
}`

func (u users) accounts(cluster string) (string, error) {
	return fmt.Sprintf(accountsConfig, u.owner.Password, u.mirror.Password, u.subscriber.Password,
		outlet.StreamName(cluster), outlet.MirrorAPI, outlet.MirrorDeliver), journal.CheckCluster(cluster)
}

func (u users) save(dir, url string) error {
	u.owner.URL, u.subscriber.URL = url, url
	return errors.Join(write(dir, AddressFile, u.owner), write(dir, SubscriberFile, u.subscriber))
}

// ReadAddress returns the address of the server that runs, or last ran, in a data folder.
func ReadAddress(dir string) (journal.Address, error) { return read(dir, AddressFile) }

// ReadSubscriber is ReadAddress for a reader of the public events.
func ReadSubscriber(dir string) (journal.Address, error) { return read(dir, SubscriberFile) }

func read(dir, name string) (address journal.Address, err error) {
	path := filepath.Join(dir, name)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return address, fmt.Errorf("%s has no %s; pass the --data folder of `replank run`, or --nats", dir, name)
	}
	if err == nil {
		err = json.Unmarshal(text, &address)
	}
	if err != nil {
		return address, fmt.Errorf("read %s: %w", path, err)
	}
	return address, nil
}

// write replaces the file in one step. CreateTemp gives it mode 0600.
func write(dir, name string, address journal.Address) error {
	file, err := os.CreateTemp(dir, name+".*")
	if err != nil {
		return err
	}
	err = errors.Join(json.MarshalWrite(file, address, jsontext.Multiline(true)), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), filepath.Join(dir, name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
