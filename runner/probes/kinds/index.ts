import type { ProbeSpec } from '../../core/probes.ts';
import type { ProbeContext, ProbeSource } from './source.ts';
import { connectLocal, connectServer, ProcessSource } from './processes.ts';

/** A kind is loaded only when a run asks for it. */
export async function connect(spec: ProbeSpec, context: ProbeContext): Promise<ProbeSource> {
  switch (spec.kind) {
    case 'pid':
    case 'port':
    case 'cgroup':
    case 'container':
      return connectLocal(spec, context);
    case 'server':
      return connectServer(spec, context);
    case 'ssh': {
      const { sshHost } = await import('../hosts/ssh.ts');
      return new ProcessSource(await sshHost(spec, context.signal), spec.target, context);
    }
    case 'prometheus':
      return (await import('./prometheus.ts')).connectPrometheus(spec, context);
    case 'mongodb':
      return (await import('./mongodb.ts')).connectMongo(spec, context);
    case 'inspect':
      return (await import('./inspect.ts')).connectInspector(spec, context);
  }
}
