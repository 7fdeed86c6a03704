// Package fakeaws answers, on loopback, the calls to EC2, SSM and the price list that ingest makes.
// Every list comes one item to a page.
package fakeaws

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Isolate points the SDK's default chain at the endpoint, with fake credentials, and at nothing else.
func Isolate(t *testing.T, endpoint string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_ENDPOINT_URL", endpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", "fake")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "fake")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
}

// Image is an AMI.
type Image struct{ ID, Name, Owner, Arch, Created, Deprecates, Tag string }

// Type is an instance type with 2 vCPUs and 8 GiB, offered in one zone.
type Type struct{ Name, Zone, OnDemand, Spot string }

// Account is what the server knows, and how it misbehaves.
type Account struct {
	Images     []Image
	Parameters map[string]string
	Types      []Type
	// Errors gives an error code for each call of an action, or for a parameter by name.
	Errors map[string]string
	// Throttles is how many more calls of an action are throttled.
	Throttles map[string]int
	// Empty actions succeed with nothing.
	Empty map[string]bool
	// Calls counts requests by action.
	Calls map[string]int
}

// Server serves an Account.
type Server struct {
	*httptest.Server
	mu      sync.Mutex
	account Account
}

// Start serves until the test ends, and isolates the test.
func Start(t *testing.T, account Account) *Server {
	t.Helper()
	account.Errors, account.Throttles, account.Empty, account.Calls = map[string]string{}, map[string]int{}, map[string]bool{}, map[string]int{}
	s := &Server{account: account}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	Isolate(t, s.URL)
	return s
}

// With reads or changes the account between requests.
func (s *Server) With(use func(*Account)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(&s.account)
}

type jsonRequest struct {
	Name, NextToken string
	Filters         []struct{ Field, Value string }
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.With(func(a *Account) {
		var request jsonRequest
		_, action, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		if !isJSON {
			action = r.FormValue("Action")
		} else if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		a.Calls[action]++
		code := a.Errors[action] + a.Errors[request.Name]
		if a.Throttles[action] > 0 {
			a.Throttles[action]--
			code = "ThrottlingException"
		}
		if action == "GetParameter" && code == "" && a.Parameters[request.Name] == "" {
			code = "ParameterNotFound"
		}
		var body string
		switch {
		case code != "" && isJSON:
			body = fmt.Sprintf(`{"__type":%q,"message":"request %d"}`, code, a.Calls[action])
		case code != "":
			body = fmt.Sprintf("<Response><Errors><Error><Code>%s</Code></Error></Errors><RequestID>%d</RequestID></Response>", code, a.Calls[action])
		case a.Empty[action] && isJSON:
			body = "{}"
		case a.Empty[action]:
			body = "<Response/>"
		case action == "GetParameter":
			body = fmt.Sprintf(`{"Parameter":{"Value":%q}}`, a.Parameters[request.Name])
		case action == "GetProducts":
			body = a.products(request)
		default:
			body = a.describe(action, r)
		}
		if code != "" {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = w.Write([]byte(body)) // only a client that has gone makes it fail
	})
}

func page(items []string, token string) (item, next string) {
	i, _ := strconv.Atoi(token)
	if i+1 < len(items) {
		next = strconv.Itoa(i + 1)
	}
	if i < len(items) {
		item = items[i]
	}
	return item, next
}

func (a *Account) products(request jsonRequest) string {
	asks := func(field, value string) bool {
		return slices.Contains(request.Filters, struct{ Field, Value string }{field, value})
	}
	var items []string
	for _, t := range a.Types {
		if asks("regionCode", t.Zone[:len(t.Zone)-1]) && asks("tenancy", "Dedicated") == strings.HasSuffix(t.Name, ".metal") {
			items = append(items, strconv.Quote(fmt.Sprintf(`{"product":{"attributes":{"instanceType":%q}},`+
				`"terms":{"OnDemand":{"a":{"priceDimensions":{"b":{"pricePerUnit":{"USD":%q}}}}}}}`, t.Name, t.OnDemand)))
		}
	}
	item, next := page(items, request.NextToken)
	return fmt.Sprintf(`{"PriceList":[%s],"NextToken":%q}`, item, next)
}

const typeXML = `<item><instanceType>%s</instanceType><hypervisor>nitro</hypervisor>
<supportedVirtualizationTypes><item>hvm</item></supportedVirtualizationTypes>
<supportedUsageClasses><item>on-demand</item><item>spot</item></supportedUsageClasses>
<processorInfo><supportedArchitectures><item>x86_64</item></supportedArchitectures></processorInfo>
<vCpuInfo><defaultVCpus>2</defaultVCpus></vCpuInfo><memoryInfo><sizeInMiB>8192</sizeInMiB></memoryInfo>
<networkInfo><defaultNetworkCardIndex>0</defaultNetworkCardIndex><ipv4AddressesPerInterface>10</ipv4AddressesPerInterface>
<networkCards><item><maximumNetworkInterfaces>3</maximumNetworkInterfaces></item></networkCards></networkInfo></item>`

func (a *Account) describe(action string, r *http.Request) string {
	var set string
	var items []string
	for _, t := range a.Types {
		switch action {
		case "DescribeInstanceTypes":
			set, items = "instanceTypeSet", append(items, fmt.Sprintf(typeXML, t.Name))
		case "DescribeInstanceTypeOfferings":
			set, items = "instanceTypeOfferingSet", append(items, fmt.Sprintf("<item><instanceType>%s</instanceType><location>%s</location></item>", t.Name, t.Zone))
		case "DescribeSpotPriceHistory":
			const record = "<item><instanceType>%s</instanceType><availabilityZone>%s</availabilityZone><spotPrice>%s</spotPrice><timestamp>%d-01-01T00:00:00Z</timestamp></item>"
			set, items = "spotPriceHistorySet", append(items, fmt.Sprintf(record, t.Name, t.Zone, t.Spot, 2026), fmt.Sprintf(record, t.Name, t.Zone, "9", 2025))
		}
	}
	for _, image := range a.Images {
		if action == "DescribeImages" && image.matches(r) {
			set, items = "imagesSet", append(items, fmt.Sprintf("<item><imageId>%s</imageId><name>%s</name><architecture>%s</architecture>"+
				"<creationDate>%s</creationDate><deprecationTime>%s</deprecationTime></item>", image.ID, image.Name, image.Arch, image.Created, image.Deprecates))
		}
	}
	if set == "" {
		return "<Response/>"
	}
	item, next := page(items, r.FormValue("NextToken"))
	return fmt.Sprintf("<Response><%s>%s</%[1]s><nextToken>%[3]s</nextToken></Response>", set, item, next)
}

func (image Image) matches(r *http.Request) bool {
	values := func(prefix string) (all []string) {
		for i := 1; r.Form.Has(prefix + strconv.Itoa(i)); i++ {
			all = append(all, r.FormValue(prefix+strconv.Itoa(i)))
		}
		return all
	}
	if owners := values("Owner."); owners != nil && !slices.Contains(owners, image.Owner) {
		return false
	}
	fields := map[string]string{"image-id": image.ID, "name": image.Name, "state": "available", "tag:team": image.Tag}
	for i := 1; r.Form.Has(fmt.Sprintf("Filter.%d.Name", i)); i++ {
		field := fields[r.FormValue(fmt.Sprintf("Filter.%d.Name", i))]
		if !slices.ContainsFunc(values(fmt.Sprintf("Filter.%d.Value.", i)), func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, "*")
			return field == pattern || wild && strings.HasPrefix(field, prefix)
		}) {
			return false
		}
	}
	return true
}
