// Every file here is of three people, who came at 14:02:10, 14:02:14 and 14:03:25.
import { readFileSync } from 'node:fs';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { type ArrivalsOptions, readArrivals } from '../../../runner/config/files/arrivals.ts';
import { readData } from '../../../runner/config/files/data.ts';
import { refusal, sample, save } from './scratch.ts';

const STARTS = ['2023-09-18 14:02:10', '2023-09-18 14:02:14', '2023-09-18 14:03:25'];
const ENDS = ['2023-09-18 14:09:12', '2023-09-18 14:03:01', '2023-09-18 14:07:45'];
const EARLY = '2023-09-18 11:40:31';
const CROWD = [0, 4000, 75_000];

const lines = (...rows: (string | string[])[]) => `${rows.flat().join('\n')}\n`;
const people = (row: (start: string, end: string, id: number) => string) =>
  STARTS.map((start, at) => row(start, ENDS[at]!, at + 1));

async function expectCrowd(content: string | Buffer, warnings: RegExp[] = [], options?: ArrivalsOptions) {
  const arrivals = await readArrivals(save(content), options);
  expect(arrivals).toMatchObject({
    timesMs: CROWD,
    warnings: warnings.map((one) => expect.stringMatching(one)),
  });
}

test.each([
  ['limesurvey.csv', 'Date started', CROWD],
  ['otree.csv', 'participant.time_started_utc', [0, 4500, 74_750]],
  ['otree-page-times.csv', 'epoch_time_completed', CROWD],
  ['qualtrics-legacy.csv', 'V8', CROWD],
])('reads %s', async (name, column, timesMs) => {
  expect(await readArrivals(sample(name))).toMatchObject({ column, timesMs });
});

describe('LimeSurvey', () => {
  const responses = people((start, end, id) => `${id},${id === 2 ? '' : end},2,fi,771,${start},${end}`);
  const codes = 'id,submitdate,lastpage,startlanguage,seed,startdate,datestamp';

  test.each([
    ['codes', codes],
    ['codes and text', codes.replace(/\w+/g, '$&. Otsikko')],
    [
      'abbreviated text',
      'ID de la répons.. ,Date de soumiss.. ,Dernière page,Langue de dépar.. ,Tête de série,Date de lanceme.. ,Date de la dern.. ',
    ],
    ['underscores', 'Response_ID,Date_submitted,Last_page,Start_language,Seed,Date_started,Date_last_action'],
    ['a language of which no word is known', '番号,送信,頁,言語,種,開始,最終'],
  ])('with %s for headings', async (_, header) => {
    for (const delimiter of ',;\t') await expectCrowd(lines(header, responses).replaceAll(',', delimiter));
  });

  test('with an access code, with the last action before the start, and with a question called "start"', async () => {
    await expectCrowd(
      lines(
        'a,b,c,d,e,f,g,h',
        people((start, end, id) => `${id},${end},2,de-informal,7,Xy${id},${start},${end}`),
      ),
    );
    await expectCrowd(
      lines(
        'a,b,c,d,e,f,start',
        people((start, end, id) => `${id},${end},2,pt-BR,${end},${start},9`),
      ),
    );
  });

  test('with only some of its columns', async () => {
    await expectCrowd(
      lines(
        'Datum gestartet;Datum letzte Aktivität',
        people((start, end) => `${start};${end}`),
      ),
    );
  });

  test('as a VV file, whose second row is no response', async () => {
    const file = lines('A,B,C,D,E,F,G', codes, responses)
      .replace(',,', ',{question_not_shown},')
      .replaceAll(',', '\t');
    await expectCrowd(file);
    expect((await readData(save(file))).size).toBe(3);
  });

  test('as JSON, with or without the id around each response', async () => {
    const response = (start: string, end: string, id: number) =>
      `{"id":"${id}","submitdate":"${end}","startdate":"${start}"}`;
    await expectCrowd(`{"responses":[${people(response).join()}]}`);
    const numbered = `{"responses":[${people((start, end, id) => `{"${id}":${response(start, end, id)}}`).join()}]}`;
    await expectCrowd(numbered);
    expect((await readData(save(numbered))).columns).toEqual(['id', 'submitdate', 'startdate']);
  });
});

describe('oTree', () => {
  const header =
    'participant.code,participant._is_bot,participant.time_started_utc,participant.visited,session.code,session.is_demo';
  const participants = people((start, _, id) => `p${id},0,${start},1,s1,0`);

  test('bots, demos and those who never came are left out of the arrivals, but not of the data', async () => {
    const file = lines(
      header,
      `d1,0,${EARLY},1,s0,1`,
      participants,
      'p4,0,,0,s1,0',
      'p5,0,,0,s1,0',
      `b1,1,${EARLY},1,s2,0`,
    );
    await expectCrowd(file, [
      /line 2: skipped a row of oTree demo sessions/,
      /skipped 2 rows of oTree participants who never came, the first on line 6/,
      /line 8: skipped a row of oTree bots/,
    ]);
    expect((await readData(save(file))).size).toBe(7);
  });

  test("in an app's own export, a participant has a row for each round, and arrives once", async () => {
    await expectCrowd(lines(header, participants, participants), [/6 rows make 3 arrivals/]);
    const uncoded = people((start, _, id) => `${id},${start},s1`);
    await expectCrowd(
      lines('participant.id_in_session,participant.time_started,session.code', uncoded, uncoded),
      [/6 rows/],
    );
  });

  test('version 3 writes a zone', async () => {
    await expectCrowd(
      lines(
        header.replace('_utc', ''),
        people((start, _, id) => `p${id},0,${start}.000000+00:00,1,s1,0`),
      ),
    );
  });

  test('page times before version 5 lack the opening of the link', async () => {
    const old = readFileSync(sample('otree-page-times.csv'), 'utf8').replaceAll(
      'InitializeParticipant',
      'Welcome',
    );
    const warnings = [/when people left their first page/, /5 rows make 3 arrivals/];
    await expectCrowd(old.replace('epoch_time_completed', 'epoch_time'), warnings);
    await expectCrowd(
      old.replace('epoch_time_completed', 'time_stamp').replace('_code,page', '__code,page'),
      warnings,
    );
  });

  test('several sessions are pointed out', async () => {
    await expectCrowd(
      lines(
        header,
        people((start, _, id) => `p${id},0,${start},1,s${id},0`),
      ),
      [/holds 3 sessions/],
    );
  });

  test('a demo session is used if there is no other, but bots are not', async () => {
    await expectCrowd(
      lines(
        header,
        people((start, _, id) => `p${id},0,${start},1,s1,1`),
      ),
      [/those of oTree demo sessions/],
    );
    const bots = save(
      lines(
        header,
        people((start, _, id) => `p${id},1,${start},1,s1,0`),
      ),
    );
    expect(await refusal(readArrivals(bots))).toContain('no arrivals, only rows of oTree bots');
  });
});

describe('Qualtrics', () => {
  const names = 'StartDate,EndDate,Status,ResponseId,DistributionChannel';
  const labels = 'Anfangsdatum,Enddatum,Antworttyp,Antwort-ID,Verteilungskanal';
  const ids = ['startDate', 'endDate', 'status', '_recordId', 'distributionChannel']
    .map((id) => `"{""ImportId"":""${id}""}"`)
    .join();
  const responses = (status: string) =>
    people((start, end, id) => `${start},${end},${status},R_${id},anonymous`);
  const other = (status: string, channel = '') => `${EARLY},${EARLY},${status},R_0,${channel}`;

  test.each([
    ['1', '', 'previews'],
    ['Survey Preview', '', 'previews'],
    ['9', '', 'previews'],
    ['Offline Survey Preview', '', 'previews'],
    ['Vorschau', 'preview', 'previews'],
    ['2', '', 'test responses'],
    ['Survey Test', '', 'test responses'],
    ['', 'test', 'test responses'],
    ['4', '', 'imported'],
    ['Imported Spam', '', 'imported'],
    ['16', '', 'offline'],
    ['256', '', 'synthetic'],
  ])('a response of status "%s" and channel "%s" is no arrival', async (status, channel, word) => {
    const warning = new RegExp(`line 4: skipped a row of .*${word}`);
    await expectCrowd(lines(names, labels, ids, other(status, channel), responses('0')), [warning]);
  });

  test.each(['8', 'Spam', '32', 'IP Address'])(
    'a response of status "%s" did reach the server',
    async (status) => {
      await expectCrowd(lines(names, labels, ids, responses(status)));
    },
  );

  test.each([
    ['one header row', [names]],
    ['two', [names, labels]],
    ['only the labels and the ids', [labels, ids]],
  ])('with %s, also as TSV in UTF-16', async (_, header) => {
    const file = lines(header, other('1'), responses('0'));
    for (const content of [file, iconv.encode(file.replaceAll(',', '\t'), 'utf-16le', { addBOM: true })]) {
      await expectCrowd(content, [/previews/]);
      expect((await readData(save(content))).size).toBe(4);
    }
  });

  test("the legacy export's second row names columns, and is no response", async () => {
    const path = sample('qualtrics-legacy.csv');
    expect((await readArrivals(path, { column: 'EndDate' })).timesMs).toEqual([0, 55_000, 87_000]);
    expect((await readData(path)).row(0).V1).toBe('R_a');
  });

  test('as JSON and as JSON Lines', async () => {
    const response = (start: string, status: number) =>
      JSON.stringify({ responseId: 'R_1', values: { startDate: `${start}Z`, status }, labels: {} });
    const all = [response(EARLY, 1), ...people((start) => response(start, 0))];
    await expectCrowd(`{"responses":[${all.join()}]}`, [/previews/]);
    await expectCrowd(lines(all), [/previews/]);
  });

  test('imported responses are used if there are no others, but previews are not', async () => {
    await expectCrowd(lines(names, other('1'), responses('4')), [/those of responses imported/, /previews/]);
    expect(await refusal(readArrivals(save(lines(names, responses('1')))))).toContain(
      'only rows of Qualtrics previews',
    );
  });

  test.each(['1', 'test'])("another file's status of %s leaves nobody out", async (status) => {
    await expectCrowd(
      lines(
        'StartDate,Status',
        people((start) => `${start},${status}`),
      ),
    );
  });

  test('columns of one name can each be reached, and take no name from another', async () => {
    const table = await readData(save('ResponseId,Q4,Q4,Q4 (2),Q4\nR_1,a,b,c,d\n'));
    expect(table.row(0)).toEqual({ ResponseId: 'R_1', Q4: 'a', 'Q4 (3)': 'b', 'Q4 (2)': 'c', 'Q4 (4)': 'd' });
    expect(table.warnings).toEqual([expect.stringContaining('column 3 is "Q4 (3)", column 5 is "Q4 (4)"')]);
  });

  test('embedded data called StartDate does not hide the start', async () => {
    await expectCrowd(
      lines(
        'StartDate,ResponseId,StartDate',
        people((start, end) => `${start},R_1,${end}`),
      ),
    );
  });
});

describe('blanked times', () => {
  const BLANKS = [
    '1980-01-01 00:00:00',
    '1/1/80 0:00',
    '01.01.1980 00:00',
    '1970-01-01T00:00:00Z',
    '0000-00-00 00:00:00',
    '*******',
    '[REDACTED]',
  ];

  test.each(BLANKS)('%s is refused in every row, and skipped in some', async (blank) => {
    const path = save(lines('id,submitdate', `1,${blank}`, `2,${blank}`));
    for (const column of ['submitdate', undefined])
      expect(await refusal(readArrivals(path, { column }))).toContain('times in "submitdate" were blanked');
    await expectCrowd(
      lines(
        'id,startdate',
        `0,${blank}`,
        people((start, _, id) => `${id},${start}`),
      ),
      [/line 2: skipped a row whose time was blanked/],
    );
  });

  test.each(['2000-01-01 12:00:00', '315532800', '2023-09-18'])('so is %s for everyone', async (time) => {
    expect(await refusal(readArrivals(save(lines('start', Array(4).fill(time)))))).toContain('were blanked');
  });

  test("LimeSurvey's stand-in is known as a spreadsheet's number too, but not among seconds", async () => {
    expect(await refusal(readArrivals(save(lines('submitdate', '29221', '29221'))))).toContain(
      'were blanked',
    );
    await expectCrowd(lines('startdate', '29221', '45187.584838', '45187.584884', '45187.585706'), [
      /blanked/,
    ]);
    await expectCrowd(lines('seconds', '29221', '29225', '29296'));
  });

  test('an empty column is not blamed on a preview', async () => {
    const file = lines('StartDate,Status,ResponseId', ',1,R_0', ',0,R_1');
    expect(await refusal(readArrivals(save(file)))).toContain('every time in "StartDate" is empty');
  });

  test('times that count from the first of January 1970 are not', async () => {
    await expectCrowd(lines('start', '1970-01-01 00:00:00', '1970-01-01 00:00:04', '1970-01-01 00:01:15'));
  });
});
