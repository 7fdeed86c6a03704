//go:build e2e

package provider

import (
	"bytes"
	"encoding/xml"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// proxy returns the address of a server that passes every call to moto, and
// makes up for one thing: moto's CreateFleet ignores the launch template's
// security groups, so every claim would be born with SecurityGroupDrift.
func (a *account) proxy(securityGroup string) string {
	moto, err := url.Parse(a.endpoint)
	must(a.t, err)
	proxy := httputil.NewSingleHostReverseProxy(moto)
	proxy.ModifyResponse = func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		_ = response.Body.Close() // it has been read to its end
		response.Body = io.NopCloser(bytes.NewReader(body))
		for _, id := range launchedIn(body) {
			input := &ec2.ModifyInstanceAttributeInput{InstanceId: &id, Groups: []string{securityGroup}}
			if _, err := a.ec2.ModifyInstanceAttribute(response.Request.Context(), input); err != nil {
				return err
			}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	a.t.Cleanup(server.Close)
	return server.URL
}

// launchedIn returns the instances in a reply to CreateFleet, and none for any other reply.
func launchedIn(body []byte) []string {
	var reply struct {
		XMLName   xml.Name `xml:"CreateFleetResponse"`
		Instances []string `xml:"fleetInstanceSet>item>instanceIds>item"`
	}
	if xml.Unmarshal(body, &reply) != nil {
		return nil
	}
	return reply.Instances
}
