package children

import (
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// Config is obj as Client.Apply takes it, with nothing that obj does not declare:
// not an empty status, resources: {}, targetPort: 0 or a null time, which Go types
// write unasked, nor the metadata that the server sets. A Secret's stringData becomes data.
func Config(obj client.Object, s *runtime.Scheme) (runtime.ApplyConfiguration, error) {
	c, err := newChild(obj, s)
	if err != nil {
		return nil, fmt.Errorf("children: %w", err)
	}
	content, err := c.content()
	if err != nil {
		return nil, fmt.Errorf("children: %s: %w", c.id, err)
	}
	return client.ApplyConfigurationFromUnstructured(content), nil
}

var setByServer = []string{
	"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation", "managedFields",
	"resourceVersion", "selfLink", "uid",
}

// content returns a new object with just what c declares.
func (c *child) content() (*unstructured.Unstructured, error) {
	tree, err := jsontree.Decode(c.text)
	object, ok := tree.(map[string]any)
	if !ok {
		return nil, errors.Join(errors.New("it does not encode as an object"), err)
	}
	dropNullTimes(object)
	if isAllZeros(object["status"]) {
		delete(object, "status")
	}
	metadata, _ := object["metadata"].(map[string]any)
	for _, name := range setByServer {
		delete(metadata, name)
	}
	for _, path := range c.zeros {
		if err := declareZero(object, reflect.TypeOf(c.object), path); err != nil {
			return nil, fmt.Errorf("the zero %s: %w", path, err)
		}
	}
	if c.id.kind == (schema.GroupKind{Kind: "Secret"}) {
		if err := moveStringData(object); err != nil {
			return nil, err
		}
	}
	content := &unstructured.Unstructured{Object: object}
	content.SetGroupVersionKind(c.gvk)
	content.SetNamespace(c.id.key.Namespace)
	return content, nil
}

// dropNullTimes removes what an unstructured object has from a Go type's metadata.
func dropNullTimes(tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		if metadata, ok := tree["metadata"].(map[string]any); ok && metadata["creationTimestamp"] == nil {
			delete(metadata, "creationTimestamp")
		}
		for _, member := range tree {
			dropNullTimes(member)
		}
	case []any:
		for _, item := range tree {
			dropNullTimes(item)
		}
	}
}

func isAllZeros(tree any) bool {
	object, isObject := tree.(map[string]any)
	for _, member := range object {
		if !isAllZeros(member) {
			return false
		}
	}
	return isObject || jsontree.IsZero(tree)
}

// moveStringData does what the server would. There, nobody would own the keys of data, so they could never go.
func moveStringData(secret map[string]any) error {
	texts, ok := secret["stringData"].(map[string]any)
	if ok {
		delete(secret, "stringData")
	}
	for key, value := range texts {
		text, ok := value.(string)
		if !ok {
			return fmt.Errorf("%s is no string", jsontree.Fields("stringData", key))
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(text))
		if _, err := jsontree.Set(secret, jsontree.Fields("data", key), encoded); err != nil {
			return err
		}
	}
	return nil
}
