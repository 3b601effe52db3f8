// What keeps a run with --max-duration going.
import type { JSX } from 'preact';
import { lookSentence } from '../../../runner/analysis/comparison/wording.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { formatElapsed } from '../parts/words.ts';

export function StillOpen(): JSX.Element | null {
  const { finished, sequential } = useRun().view;
  if (finished || !sequential) return null;
  const { look, fromMs } = sequential;
  const listed = look?.ends ? [] : (look?.open ?? []);
  const more = (look?.openCount ?? 0) - listed.length;
  return (
    <Block title="Still open" whole>
      <div class="aside" data-testid="still-open">
        {listed.map((phrase) => (
          <p key={phrase}>
            <code>{phrase}</code>
          </p>
        ))}
        {listed.length > 0 && more > 0 && <p>and {more} more</p>}
        <p class="note">
          {look && listed.length === 0
            ? lookSentence(look, 0)
            : `${look ? '' : 'The builds have not been compared yet. '}The run ends once nothing is open, at ${formatElapsed(fromMs)} at the earliest, or when a regression is clear.`}
        </p>
      </div>
    </Block>
  );
}
