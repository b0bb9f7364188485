// The synapses that leave or enter the nodes $nodes. Those among them count only where one end is also in $partly.
UNWIND range($share, size($nodes) - 1, $shares) AS place
MATCH (n) WHERE id(n) = $nodes[place]
MATCH (n)-[e:Synapse]-(partner)
WHERE CASE WHEN id(partner) IN $nodes THEN startNode(e) = n AND (id(n) IN $partly OR id(partner) IN $partly)
           ELSE true END
RETURN e
