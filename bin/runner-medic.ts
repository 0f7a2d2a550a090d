import '../lib/input/acyclic.ts';
import { catalogue } from '../functions/catalogue.ts';
import { main } from '../lib/cli/main.ts';

void main(catalogue);
