matchConditions:
- name: not-only-removing-finalizers
  expression: |-
    !(request.operation == 'UPDATE'
      && has(oldObject.metadata.deletionTimestamp) && has(oldObject.metadata.finalizers)
      && (!has(object.metadata.finalizers)
        || size(object.metadata.finalizers) < size(oldObject.metadata.finalizers)
        && object.metadata.finalizers.all(f, f in oldObject.metadata.finalizers))
      && size(object) == size(oldObject)
      && object.all(k, k == 'metadata' || k in oldObject && object[k] == oldObject[k])
      && [object.metadata, oldObject.metadata].all(m, m.all(k,
        k in ['finalizers', 'managedFields', 'resourceVersion', 'generation']
        || k in object.metadata && k in oldObject.metadata && object.metadata[k] == oldObject.metadata[k])))
