// The Functions Framework's entry point. The catalogue is apart, so that the command line need not load the framework.
import { registerTargets } from '../lib/hosts/functions-framework.ts';
import { catalogue } from './catalogue.ts';

export { catalogue };

registerTargets(catalogue);
