package runtime

// aioTable is a hash table that the race detector does not see, as it would a map. The zero value is empty.
type aioTable[V any] struct {
	buckets []*aioEntry[V] // a power of two of them
	size    int
	spare   *aioEntry[V] // the last that was removed, since a mutex is added for each Lock
}

type aioEntry[V any] struct {
	key   uint64
	next  *aioEntry[V]
	value V
}

func (t *aioTable[V]) bucket(key uint64) **aioEntry[V] {
	return &t.buckets[key*0x9e3779b97f4a7c15>>32&uint64(len(t.buckets)-1)]
}

// get returns the entry for key, which it adds if there is none.
func (t *aioTable[V]) get(key uint64) *aioEntry[V] {
	if t.size == len(t.buckets) {
		t.grow()
	}
	for e := *t.bucket(key); e != nil; e = e.next {
		if e.key == key {
			return e
		}
	}
	e := t.spare
	if e == nil {
		e = new(aioEntry[V])
	}
	*e, t.spare = aioEntry[V]{key: key}, nil
	t.link(e)
	t.size++
	return e
}

func (t *aioTable[V]) link(e *aioEntry[V]) {
	head := t.bucket(e.key)
	e.next, *head = *head, e
}

func (t *aioTable[V]) remove(e *aioEntry[V]) {
	at := t.bucket(e.key)
	for *at != e {
		at = &(*at).next
	}
	*at, t.spare = e.next, e
	t.size--
}

func (t *aioTable[V]) grow() {
	old := t.buckets
	t.buckets = make([]*aioEntry[V], max(8, 2*len(old)))
	for _, e := range old {
		for e != nil {
			next := e.next
			t.link(e)
			e = next
		}
	}
}
