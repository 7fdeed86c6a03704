//go:build e2e

package chart

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/replank/replank/test/cluster"
)

// A pod is the container of an installed pod template, run as a process. Its
// arguments, environment and files are the chart's, but for paths and addresses.
type pod struct {
	*cluster.Process
	name string
	// url is that of its health pages.
	url string
}

func (r *rig) get(name string, into client.Object) {
	r.t.Helper()
	must(r.t, r.Client.Get(r.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, into))
}

func (r *rig) secret(name string) map[string][]byte {
	r.t.Helper()
	var s corev1.Secret
	r.get(name, &s)
	return s.Data
}

func (r *rig) loopbackAddresses(n int) (addresses []string) {
	ports, err := cluster.FreePorts(n)
	must(r.t, err)
	for _, port := range ports {
		addresses = append(addresses, fmt.Sprint("127.0.0.1:", port))
	}
	return addresses
}

// startPod plays the kubelet. moved holds pairs: an address in the chart, and the one on loopback that stands for it.
func (r *rig) startPod(name, program string, spec corev1.PodSpec, moved []string, env ...string) *cluster.Process {
	container, dir := spec.Containers[0], filepath.Join(r.Dir, name)
	for _, mount := range container.VolumeMounts {
		moved = append(slices.Clone(moved), mount.MountPath, filepath.Join(dir, mount.Name))
		must(r.t, os.MkdirAll(filepath.Join(dir, mount.Name), 0o700))
	}
	local := strings.NewReplacer(moved...).Replace
	for _, volume := range spec.Volumes {
		for file, content := range r.files(volume) {
			if strings.HasSuffix(file, ".conf") {
				content = local(content)
			}
			must(r.t, os.WriteFile(filepath.Join(dir, volume.Name, file), []byte(content), 0o600))
		}
	}
	var references []string
	for _, variable := range container.Env {
		value := local(strings.NewReplacer(references...).Replace(variable.Value))
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			value = string(r.secret(from.SecretKeyRef.Name)[from.SecretKeyRef.Key])
		} else if from != nil && from.FieldRef.FieldPath == "metadata.name" {
			value = name
		}
		env, references = append(env, variable.Name+"="+value), append(references, "$("+variable.Name+")", value)
	}
	var args []string
	for _, arg := range container.Args {
		args = append(args, local(arg))
	}
	process, err := r.SpawnWith(env, program, args...)
	must(r.t, err)
	return process
}

func (r *rig) files(volume corev1.Volume) map[string]string {
	var config corev1.ConfigMap
	if volume.ConfigMap != nil {
		r.get(volume.ConfigMap.Name, &config)
		return config.Data
	}
	files := map[string]string{}
	if s := volume.Secret; s != nil {
		for key, content := range r.secret(s.SecretName) {
			if s.Items == nil || slices.ContainsFunc(s.Items, func(item corev1.KeyToPath) bool { return item.Key == key }) {
				files[key] = string(content)
			}
		}
	}
	return files
}

// natsCluster is the chart's StatefulSet.
type natsCluster struct {
	servers []*pod
	clients []string
	// names stands in for DNS, in the form of startPod's moved.
	names []string
}

func (r *rig) startNATS() *natsCluster {
	var set appsv1.StatefulSet
	r.get("replank-nats", &set)
	n := int(*set.Spec.Replicas)
	addresses := r.loopbackAddresses(3 * n)
	c, routes, monitors := &natsCluster{clients: addresses[:n]}, addresses[n:2*n], addresses[2*n:]
	for i := range n {
		host := fmt.Sprintf("%s-%d.%s.%s.svc", set.Name, i, set.Spec.ServiceName, namespace)
		c.names = append(c.names, host+":4222", c.clients[i], host+":6222", routes[i])
	}
	for i := range n {
		name := fmt.Sprint(set.Name, "-", i)
		moved := append([]string{"0.0.0.0:4222", c.clients[i], "0.0.0.0:6222", routes[i], "127.0.0.1:8222", monitors[i]}, c.names...)
		c.servers = append(c.servers, &pod{r.startPod(name, "nats-server", set.Spec.Template.Spec, moved), name, "http://" + monitors[i]})
	}
	return c
}

// startDeployment runs each replica with a token of the Deployment's ServiceAccount.
func (r *rig) startDeployment(name string, api *cluster.APIServer, moved []string) (pods []*pod) {
	var deployment appsv1.Deployment
	r.get(name, &deployment)
	spec := deployment.Spec.Template.Spec
	kubeconfig, err := api.KubeconfigFor(r.t.Context(), namespace, spec.ServiceAccountName)
	must(r.t, err)
	for i, address := range r.loopbackAddresses(int(*deployment.Spec.Replicas)) {
		replica := fmt.Sprint(name, "-", i)
		process := r.startPod(replica, "replank", spec, append([]string{":9464", address}, moved...), "KUBECONFIG="+kubeconfig)
		pods = append(pods, &pod{process, replica, "http://" + address})
	}
	return pods
}

func (r *rig) awaitPage(path string, pods ...*pod) {
	r.t.Helper()
	for _, p := range pods {
		r.eventually(func() error { _, err := cluster.Get(r.t.Context(), p.url+path); return err })
	}
}

// awaitStart restarts a process that ends before it is ready, as a kubelet would. Replank
// gives up on a fault at its start, and NATS can leave the loser of a race to make a stream unanswered.
func (r *rig) awaitStart(pods []*pod) {
	for deadline := time.Now().Add(patience); ; time.Sleep(250 * time.Millisecond) {
		var unready error
		for _, p := range pods {
			if crash := p.Crash(); crash != nil {
				r.t.Logf("restarting %s: %v", p.name, crash)
				p.Kill()
				r.restart(p)
			}
			_, err := cluster.Get(r.t.Context(), p.url+"/readyz")
			unready = errors.Join(unready, err)
		}
		if unready == nil || time.Now().After(deadline) {
			must(r.t, unready)
			return
		}
	}
}

func (r *rig) restart(p *pod) {
	var err error
	p.Process, err = r.Respawn(p.Process)
	must(r.t, err)
}
