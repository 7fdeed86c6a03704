// Command subscriber is a durable subscriber to Replank's public events. It
// prints a line for each, and after a restart goes on where it left off.
//
//	export NATS_URL=nats://HOST:4222 NATS_USER=subscriber NATS_PASSWORD=…
//	go run ./docs/examples/subscriber -name audit
//
// It imports nothing of Replank's, so it can be copied as it is.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var (
	cluster = flag.String("cluster", "default", "the --cluster of replank run")
	name    = flag.String("name", "example", "the name under which NATS remembers this subscriber's place")
	filter  = flag.String("filter", "*.*.*", "POOL.NOUN.VERB, with * for any")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := subscribe(ctx); ctx.Err() == nil {
		log.Fatal(err)
	}
}

func subscribe(ctx context.Context) error {
	conn, err := nats.Connect(os.Getenv("NATS_URL"), nats.UserInfo(os.Getenv("NATS_USER"), os.Getenv("NATS_PASSWORD")), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	consumer, err := js.CreateOrUpdateConsumer(ctx, "REPLANK_"+*cluster+"_EVENTS", jetstream.ConsumerConfig{
		Durable:       *name,
		FilterSubject: "replank." + *cluster + ".events." + *filter,
		MaxAckPending: 1, // keeps the order even when an event has to be sent again
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		if err := handle(message.Data()); err != nil {
			return err
		}
		// A crash just before this line delivers the event again, with the same ID.
		if err := message.DoubleAck(context.WithoutCancel(ctx)); err != nil {
			log.Print("the event may come again: ", err)
		}
	}
}

func handle(text []byte) error {
	var e event.Event
	if err := json.Unmarshal(text, &e); err != nil {
		return err
	}
	if err := e.Validate(); err != nil {
		return err
	}
	_, err := fmt.Printf("%s %s %q %s\n", e.ID(), e.Type(), e.Subject(), e.Data())
	return err
}
