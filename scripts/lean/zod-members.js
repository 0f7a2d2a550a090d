// Zod defines each of its methods anew for each type of schema, and binds it to each schema that uses it.
// Here the types share them. No method may be taken off its schema, which the linter sees to.

/** For each table of members, the prototypes that hold it, by what they inherit from. */
const layers = new Map();

export function members(prototype, table) {
  const parent = Object.getPrototypeOf(prototype);
  if (!layers.has(table)) layers.set(table, new Map());
  const byParent = layers.get(table);
  if (!byParent.has(parent)) byParent.set(parent, layerOn(parent, table));
  Object.setPrototypeOf(prototype, byParent.get(parent));
}

function layerOn(parent, table) {
  const descriptors = Object.getOwnPropertyDescriptors(table);
  for (const descriptor of Object.values(descriptors)) descriptor.enumerable = false;
  return Object.create(parent, descriptors);
}
