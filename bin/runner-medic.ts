#!/usr/bin/env node
import { catalogue } from '../functions/catalogue.ts';
import { main } from '../lib/cli/main.ts';

await main(catalogue, process.argv);
