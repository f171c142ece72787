package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/joiner/joiner/spec"
)

// Node is the part of a Kubernetes Node that joiner reads.
type Node struct {
	Metadata struct {
		Name, ResourceVersion string
		Labels, Annotations   map[string]string
	}
	Spec struct {
		Unschedulable bool
		ProviderID    string
		Taints        []corev1.Taint
	}
	Status struct {
		Conditions []struct{ Type, Status, Message string }
		NodeInfo   struct{ SystemUUID, KubeletVersion string }
	}
}

// ParseNode returns nil unless data is the JSON of a Node.
func ParseNode(data []byte) *Node {
	var n Node
	if json.Unmarshal(data, &n) != nil || n.Metadata.Name == "" {
		return nil
	}
	return &n
}

// Ready reports whether the Node exists and is Ready and, if not, why.
func (n *Node) Ready() (ready bool, why string) {
	if n == nil {
		return false, "there is no such Node"
	}
	for _, c := range n.Status.Conditions {
		if c.Type == "Ready" {
			return c.Status == "True", c.Message
		}
	}
	return false, "the kubelet has not reported yet"
}

// Nodes returns all Nodes by name.
func (c *Client) Nodes(ctx context.Context) (map[string]*Node, error) { return c.listNodes(ctx, "") }

// FindNode is Node for credentials that may only list.
func (c *Client) FindNode(ctx context.Context, name string) (*Node, error) {
	nodes, err := c.listNodes(ctx, "?fieldSelector="+url.QueryEscape("metadata.name="+fields.EscapeValue(name)))
	return nodes[name], err
}

func (c *Client) listNodes(ctx context.Context, query string) (map[string]*Node, error) {
	var list struct{ Items []*Node }
	err := c.get(ctx, "/api/v1/nodes"+query, &list)
	nodes := map[string]*Node{}
	for _, n := range list.Items {
		nodes[n.Metadata.Name] = n
	}
	return nodes, err
}

func nodePath(name string) string { return "/api/v1/nodes/" + url.PathEscape(name) }

// Node returns nil if there is no such Node.
func (c *Client) Node(ctx context.Context, name string) (*Node, error) {
	var n Node
	if err := c.get(ctx, nodePath(name), &n); err != nil {
		return nil, ignoreNotFound(err)
	}
	return &n, nil
}

// DeleteNode deletes a Node, if it exists.
func (c *Client) DeleteNode(ctx context.Context, name string) error {
	return ignoreNotFound(c.call(ctx, http.MethodDelete, nodePath(name), nil, nil))
}

// SetHash annotates a Node with its join-info hash.
func (c *Client) SetHash(ctx context.Context, name, hash string) error {
	return c.call(ctx, http.MethodPatch, nodePath(name), object{"metadata": object{"annotations": object{spec.HashAnnotation: hash}}}, nil)
}

type object = map[string]any

// updateNode applies the merge patch that change makes of the current Node, and
// starts over if someone else wrote in between. A nil patch, or no Node, is no change.
func (c *Client) updateNode(ctx context.Context, name string, change func(*Node) (metadata, nodeSpec object)) error {
	for try := 0; ; try++ {
		n, err := c.Node(ctx, name)
		if n == nil {
			return err
		}
		metadata, nodeSpec := change(n)
		if metadata == nil {
			return nil
		}
		metadata["resourceVersion"] = n.Metadata.ResourceVersion
		err = c.call(ctx, http.MethodPatch, nodePath(name), object{"metadata": metadata, "spec": nodeSpec}, nil)
		if !apierrors.IsConflict(err) || try == 20 {
			return err
		}
	}
}

// Marks is a change to a Node's labels and taints.
type Marks struct {
	SetLabels    map[string]string
	RemoveLabels []string
	SetTaints    []spec.Taint
	RemoveTaints []spec.Taint
}

// DiffMarks returns what it takes for n to carry what wanted declares. Only what
// was declared before is ever removed.
func DiffMarks(n *Node, before, wanted spec.Node) Marks {
	m := Marks{SetLabels: wanted.WantedLabels()}
	maps.DeleteFunc(m.SetLabels, func(key, value string) bool {
		current, ok := n.Metadata.Labels[key]
		return ok && current == value
	})
	for _, key := range slices.Sorted(maps.Keys(before.WantedLabels())) {
		_, present := n.Metadata.Labels[key]
		if _, kept := wanted.Labels[key]; present && !kept {
			m.RemoveLabels = append(m.RemoveLabels, key)
		}
	}
	for _, t := range wanted.Taints {
		if i := indexTaint(n.Spec.Taints, t); i < 0 || n.Spec.Taints[i].Value != t.Value {
			m.SetTaints = append(m.SetTaints, t)
		}
	}
	for _, t := range before.Taints {
		if indexTaint(n.Spec.Taints, t) >= 0 && !slices.ContainsFunc(wanted.Taints, func(w spec.Taint) bool { return w.ID() == t.ID() }) {
			m.RemoveTaints = append(m.RemoveTaints, t)
		}
	}
	return m
}

func indexTaint(taints []corev1.Taint, t spec.Taint) int {
	return slices.IndexFunc(taints, func(have corev1.Taint) bool { return fmt.Sprint(have.Key, ":", have.Effect) == t.ID() })
}

// Empty reports whether m changes nothing.
func (m Marks) Empty() bool {
	return len(m.SetLabels)+len(m.RemoveLabels)+len(m.SetTaints)+len(m.RemoveTaints) == 0
}

// Mark gives a Node the labels and taints of wanted, as DiffMarks describes.
func (c *Client) Mark(ctx context.Context, name string, before, wanted spec.Node) error {
	return c.updateNode(ctx, name, func(n *Node) (metadata, nodeSpec object) {
		m := DiffMarks(n, before, wanted)
		if m.Empty() {
			return nil, nil
		}
		labels := object{}
		for key, value := range m.SetLabels {
			labels[key] = value
		}
		for _, key := range m.RemoveLabels {
			labels[key] = nil
		}
		taints := n.Spec.Taints
		for _, t := range slices.Concat(m.RemoveTaints, m.SetTaints) {
			if i := indexTaint(taints, t); i >= 0 {
				taints = slices.Delete(taints, i, i+1)
			}
		}
		for _, t := range m.SetTaints {
			taints = append(taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)})
		}
		return object{"labels": labels}, object{"taints": taints}
	})
}
